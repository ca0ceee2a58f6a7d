package worker

import (
	"cmp"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxCoolOffs bounds the scopes that a worker remembers for each tool. One that is forgotten costs a try.
	maxCoolOffs = 10_000
)

// holds is what keeps some of a tool's calls from being tried for now. Its times are by the broker's clock.
type holds struct {
	// shareUntil ends the scheduler's wish for the calls that it has not released. It is in Unix nanoseconds.
	shareUntil atomic.Int64
	// cooling says that coolOffs is not empty, and spares most calls the lock.
	cooling atomic.Bool

	mu       sync.Mutex
	coolOffs map[string]time.Time // when each scope's ends
	latest   time.Time
}

// coolOff returns how much longer a scope must rest. That is not positive if it need not.
func (h *holds) coolOff(scope string, st *store.Store) time.Duration {
	if !h.cooling.Load() {
		return 0
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	now := st.Now()
	if now.After(h.latest) {
		h.coolOffs = nil
		h.cooling.Store(false)
	}
	return h.coolOffs[scope].Sub(now)
}

// extend reports false if the scope's cool-off lasts that long already.
func (h *holds) extend(scope string, until, now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if !until.After(h.coolOffs[scope]) {
		return false
	}
	if h.coolOffs == nil {
		h.coolOffs = map[string]time.Time{}
	}
	if len(h.coolOffs) >= maxCoolOffs {
		maps.DeleteFunc(h.coolOffs, func(_ string, end time.Time) bool { return end.Before(now) })
		maps.DeleteFunc(h.coolOffs, func(string, time.Time) bool { return len(h.coolOffs) > maxCoolOffs*9/10 })
	}
	h.coolOffs[scope] = until
	if until.After(h.latest) {
		h.latest = until
	}
	h.cooling.Store(true)
	return true
}

// hearHold takes a hold that the scheduler has passed on.
func (w *Worker) hearHold(hold store.Hold) {
	for _, s := range w.runners {
		switch {
		case s.spec.Name != hold.Tool:
		case hold.Why == protocol.WaitsForShare:
			s.holds.shareUntil.Store(hold.Until.UnixNano())
		case hold.Why == protocol.WaitsForCoolOff:
			s.holds.extend(hold.Scope, hold.Until, w.store.Now())
		}
	}
}

// startCoolOff quiets the call's scope on every worker, if a try's failure says to slow down.
func (g *gate) startCoolOff(failure *protocol.Error) {
	if failure.RetryAfter <= 0 && failure.Kind != protocol.KindRateLimited || !g.worker.scheduling() {
		return
	}
	st, rest := g.worker.store, cmp.Or(max(failure.RetryAfter, 0), g.spec.Retry.Wait(g.log.last.Try))
	hold := store.Hold{Why: protocol.WaitsForCoolOff, Tool: g.spec.Name, Scope: g.log.call.Scope, Until: st.Now().Add(min(rest, store.LongestCoolOff))}
	if g.holds.extend(hold.Scope, hold.Until, st.Now()) {
		st.Scheduling.Tell(store.Notice{Hold: &hold})
	}
}

// needsRelease reports whether the call must go by the scheduler before its next try.
func (x *execution) needsRelease() bool {
	log, until := &x.gate.log, x.holds.shareUntil.Load()
	return !log.call.Released && (lifecycle.Scheduled(x.spec) || until > 0 && log.last.Try == 0 && x.worker.store.Now().UnixNano() < until)
}

// checkFormat fails if a tool has a limit that only a scheduler can keep, and the pool has none.
func (w *Worker) checkFormat() error {
	for _, s := range w.runners {
		if s.spec.Callback && !w.scheduling() {
			return fmt.Errorf("tool %s cannot have callback, as %w", s.spec.Name, store.ErrFormat)
		}
		if w.scheduling() || !lifecycle.Scheduled(s.spec) {
			continue
		}
		setting := "scope_rate"
		if s.spec.Session != "" {
			setting = "session"
		} else if s.spec.Serial != "" {
			setting = "serial"
		} else if s.spec.ScopeConcurrency > 0 {
			setting = "scope_concurrency"
		}
		return fmt.Errorf("tool %s cannot have %s, as %w", s.spec.Name, setting, store.ErrFormat)
	}
	return nil
}
