package scheduler

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/session"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// unlisted is how long a new session may be missing from its host's heartbeat.
	unlisted = time.Second
	// A session that finds no room looks again after a quarter of its wait so far, within these bounds.
	soonestLook, latestLook = 100 * time.Millisecond, 2 * time.Second
)

var errHostLost = session.Lost("the worker of its session has stopped")

// hosts is what a term remembers of the sessions' hosts.
type hosts struct {
	// placed has the sessions that were just given to each host, and when.
	placed map[string]map[string]time.Time
	// missing has the hosts' tools that are not in the roster.
	missing map[string]absence
	// deciding has a channel for each session whose call is being assigned. It is closed when that is done.
	deciding sync.Map
}

// takeTurn waits until no other call of a session is being assigned. A call that is told of a loss ends before
// the owner's record says so, and the next one, if it read the record in between, would be told again.
func (h *hosts) takeTurn(scope, kind, name string) (done func()) {
	key, mine := [...]string{scope, kind, name}, make(chan struct{})
	for {
		theirs, taken := h.deciding.LoadOrStore(key, mine)
		if !taken {
			return func() { h.deciding.Delete(key); close(mine) }
		}
		<-theirs.(chan struct{})
	}
}

type absence struct{ since, last time.Time }

// assign sends a call to its session's host, which it first picks if there is none. It is repeated until the call is finished.
func (t *term) assign(ctx context.Context, e *entry, c *store.Call) error {
	spec, name := t.store.Known().Tools[c.Name], c.Serial
	if c.Session != spec.SessionKind { // it was queued before its tool had these sessions
		renamed := *c
		renamed.SendToScheduler(spec, t.coercedArgs(ctx, spec, *c))
		name = renamed.Serial
	}
	defer t.hosts.takeTurn(c.Scope, spec.SessionKind, name)()
	owner, err := t.store.Sessions.Owner(ctx, c.Scope, spec.SessionKind, name)
	if err != nil {
		return t.settle(e, nil, err)
	}
	roster, err := t.store.Presence.Roster(ctx, soonestLook)
	if err != nil {
		return err
	}
	t.mu.Lock()
	refused := e.delay != nil && e.delay.Session != "" && e.delay.Session == owner.Session
	if refused {
		owner.Told = later(owner.Told, e.delay.Told)
	}
	t.mu.Unlock()
	host, serves := roster.Host(owner.Host, c.Name)
	// A host that cannot run the tool is waited for as long as one that is missing.
	lost := owner.Host != "" && !refused && t.goneForALease(owner.Host+" "+c.Name, !serves)
	if owner.Host != "" && host == nil && !refused && !lost {
		if lost, err = t.store.Sessions.HostRetired(ctx, owner); err != nil {
			return t.settle(e, nil, err)
		}
	}
	switch {
	case !c.Submitted.After(owner.Told):
		_, err = t.store.End(ctx, c, session.Lost("its session was lost after it was submitted"))
		return unlessGone(err)
	case owner.Host == "", refused, lost && owner.Opener == c.Nonce && !c.Logged:
		if !t.place(e, c, owner, roster) {
			return nil
		}
		err = t.store.Sessions.SaveOwner(ctx, owner)
	case lost && host != nil && host.Has(owner.Session):
		return t.endUntried(ctx, c)
	case lost:
		return t.tellOfLoss(ctx, c, owner)
	case t.store.Now().Sub(owner.Time) > t.store.Settings().Retention/2: // or it would expire while in use
		err = t.store.Sessions.SaveOwner(ctx, owner)
	}
	if errors.Is(err, store.ErrLost) { // the next round reads what the other scheduler wrote
		return nil
	}
	if err != nil {
		return err
	}
	return t.store.Sessions.Assign(owner.Host, store.Assignment{Session: owner.Session, Started: owner.Started, Name: name, Seq: c.Seq, Tool: c.Name})
}

// place gives a new session to the host with the fewest. If none has room, it puts the call back and reports false.
func (t *term) place(e *entry, c *store.Call, owner *store.Owner, roster *store.Roster) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, kind := t.store.Now(), t.store.Known().Tools[c.Name].SessionKind
	for host, placed := range t.hosts.placed {
		maps.DeleteFunc(placed, func(id string, at time.Time) bool { return now.Sub(at) > unlisted || id == owner.Session })
		if len(placed) == 0 {
			delete(t.hosts.placed, host)
		}
	}
	best, fewest, why := "", 0, protocol.WaitsForWorker
	for id, worker := range roster.Workers {
		if _, serves := worker.Tools[c.Name]; !serves || worker.Draining {
			continue
		}
		for _, host := range roster.Hosts[id] {
			if host.Kind != kind {
				continue
			}
			count := len(host.Live)
			for placed := range t.hosts.placed[host.ID] {
				if !host.Has(placed) {
					count++
				}
			}
			if why = protocol.WaitsForSession; count < host.Max && (best == "" || count < fewest) {
				best, fewest = host.ID, count
			}
		}
	}
	if best == "" {
		pause := min(max(now.Sub(e.queued)/4, soonestLook), latestLook)
		e.run.scope.refund()
		t.board.putBack(e, &store.Hold{Why: why, Session: owner.Session, Told: owner.Told, Until: now.Add(pause)})
		return false
	}
	owner.Session, owner.Host, owner.Started, owner.Opener = protocol.NewID(), best, now, c.Nonce
	if t.hosts.placed[best] == nil {
		t.hosts.placed[best] = map[string]time.Time{}
	}
	t.hosts.placed[best][owner.Session] = now
	return true
}

// goneForALease takes a sighting of a host's tool, and reports whether it has been seen missing for a whole lease, on a broker that took heartbeats.
func (t *term) goneForALease(host string, missing bool) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	now, lease := time.Now(), t.store.Settings().Lease
	maps.DeleteFunc(t.hosts.missing, func(_ string, a absence) bool { return now.Sub(a.last) > 60*lease })
	if !missing || t.store.HeartbeatsInDoubt() {
		delete(t.hosts.missing, host)
		return false
	}
	a, known := t.hosts.missing[host]
	if a.last = now; !known {
		a.since = now
	}
	t.hosts.missing[host] = a
	return now.Sub(a.since) >= lease
}

// tellOfLoss ends a call whose host is gone. If the call ends otherwise, as a side effect that was under
// way there does, the telling is left to the next.
func (t *term) tellOfLoss(ctx context.Context, c *store.Call, owner *store.Owner) error {
	last, err := t.store.Events.Last(ctx, c)
	if err != nil || last.Finished() {
		return unlessGone(err)
	}
	cause, now := errHostLost, t.store.Now()
	if lifecycle.Verdict(last.Event, cause) != cause {
		cause = protocol.Errorf(protocol.KindUnavailable, "the worker of its session was lost during the try")
	}
	if last, err = t.store.End(ctx, c, cause); err == nil && last.Result.Error != nil && last.Result.Error.Kind == protocol.KindSessionLost {
		owner.Session, owner.Host, owner.Told = "", "", now
		err = t.store.Sessions.SaveOwner(ctx, owner)
	}
	if errors.Is(err, store.ErrLost) {
		return nil
	}
	return unlessGone(err)
}

// endUntried ends a call whose session lives where its tool cannot run, unless a try of it is under way there.
func (t *term) endUntried(ctx context.Context, c *store.Call) error {
	last, err := t.store.Events.Last(ctx, c)
	if err == nil && last.State(c) != protocol.StateRunning {
		_, err = t.store.End(ctx, c, &protocol.Error{Kind: protocol.KindUnavailable, NoEffect: true, Message: "the worker that has its session cannot run it"})
	}
	return unlessGone(err)
}

// assignAgain repeats the assignments of the calls that are out, since a host may have missed one, or died.
func (t *term) assignAgain(ctx context.Context) error {
	var again []*entry
	t.mu.Lock()
	for _, e := range t.board.calls {
		if e.state == out && e.assigned && !e.releasing {
			e.releasing, again = true, append(again, e)
		}
	}
	t.mu.Unlock()
	for some := range slices.Chunk(again, atOnce) {
		if err := t.release(ctx, some); err != nil {
			return err
		}
	}
	return nil
}
