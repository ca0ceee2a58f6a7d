package worker

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/scheduler"
	"github.com/toolpool-dev/toolpool/internal/core/session"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// refusedPause lets a heartbeat tell the scheduler that this worker has no room, before it picks again.
const refusedPause = reviewEvery

// sessions is the hosts of a worker's tools, and the calls that have been assigned to them.
type sessions struct {
	hosts []*session.Host
	// announced is the sum of the hosts' versions when the pool was last told. Only watchTools uses it.
	announced int

	mu     sync.Mutex
	inHand map[uint64]bool // by sequence
	closed bool
}

// findHosts fails if two tools claim one kind of session but keep it apart.
func (w *Worker) findHosts() error {
	for _, s := range w.runners {
		if s.host == nil || slices.Contains(w.sessions.hosts, s.host) {
			continue
		}
		if slices.ContainsFunc(w.sessions.hosts, func(other *session.Host) bool { return other.Kind == s.host.Kind }) {
			return fmt.Errorf("tool %s: two Sessions have the kind %s: share one, or give each its own kind", s.spec.Name, s.host.Kind)
		}
		w.sessions.hosts = append(w.sessions.hosts, s.host)
	}
	return nil
}

// watchAssignments takes the sessions' calls until stop is called.
func (w *Worker) watchAssignments() (stop func(), err error) {
	var stops []func()
	stop = func() {
		for _, stop := range stops {
			stop()
		}
	}
	w.sessions.inHand = map[uint64]bool{}
	for _, host := range w.sessions.hosts {
		stopHost, err := w.store.Sessions.WatchAssignments(host.ID, func(a *store.Assignment) { w.takeAssignment(host, a) })
		if err != nil {
			stop()
			return nil, err
		}
		stops = append(stops, stopHost)
	}
	return stop, nil
}

func (w *Worker) takeAssignment(host *session.Host, a *store.Assignment) {
	if a.Seq == 0 {
		host.End(a.Session, "it was ended on request")
		return
	}
	i := slices.IndexFunc(w.runners, func(s *toolRunner) bool { return s.spec.Name == a.Tool && s.host == host })
	all := &w.sessions
	all.mu.Lock()
	defer all.mu.Unlock()
	// A worker that is stopping leaves the calls to its successor in the same process.
	if i < 0 || all.closed || all.inHand[a.Seq] || w.runners[i].puller.Load() == nil || w.draining.Load() && host.Served() {
		return
	}
	all.inHand[a.Seq] = true
	w.running.group.Add(1)
	w.handlers.Go(func() {
		s := w.runners[i]
		d, err := w.store.Sessions.Deliver(w.life, a)
		d.Done = sync.OnceFunc(func() {
			all.mu.Lock()
			defer all.mu.Unlock()
			delete(all.inHand, a.Seq)
		})
		if err != nil || !s.puller.Load().Claim(w.life) {
			w.running.letGo(d)
			return
		}
		s.handle(d)
	})
}

// enterSession returns errToAnswer once the call is in its session.
func (x *execution) enterSession() error {
	g, a := &x.gate, x.delivery.Assignment
	if a == nil { // it was released before the scheduler knew of the tool's sessions
		return g.deferFor(protocol.WaitsForRetry, refusedPause)
	}
	call := g.log.call
	g.log.tellLoss = func() func(bool) { return x.host.Tell(a.Session, x.worker.store.Now()) }
	entered, err := x.host.Enter(session.Ticket{
		ID: a.Session, Scope: call.Scope, Name: a.Name, Started: a.Started, Submitted: call.Submitted, Now: x.worker.store.Now,
	})
	switch {
	case errors.Is(err, session.ErrRefused):
		refusal := g.deferFor(protocol.WaitsForSession, 0)
		if live, _ := x.host.List(); len(live) >= x.host.Room() || !x.host.Served() {
			refusal.hold.Until = refusal.hold.Until.Add(refusedPause)
		}
		refusal.hold.Session, refusal.hold.Told = a.Session, x.host.Told(a.Session)
		return refusal
	case errors.Is(err, session.ErrBusy):
		return g.deferFor(protocol.WaitsForSerial, passDelay)
	case err != nil:
		return g.log.fail(err)
	}
	g.session, g.inSession = entered, true
	return errToAnswer
}

func (g *gate) leaveSession() {
	if g.inSession {
		g.inSession = false
		g.session.Leave()
	}
}

// hosted describes the worker's sessions for its heartbeat, and returns a number that changes when one comes or goes.
func (w *Worker) hosted() (hosts []store.Host, version int) {
	for _, host := range w.sessions.hosts {
		live, changes := host.List()
		hosts, version = append(hosts, store.Host{ID: host.ID, Kind: host.Kind, Max: host.Room(), Live: live}), version+changes
	}
	return hosts, version
}

// sessionsChanged reports whether a session has come or gone since it last said so.
func (w *Worker) sessionsChanged() bool {
	_, version := w.hosted()
	changed := version != w.sessions.announced
	w.sessions.announced = version
	return changed
}

func (w *Worker) countAsHost(n int) {
	for _, host := range w.sessions.hosts {
		host.AddWorkers(n)
	}
}

// drainSessions serves the worker's own sessions until they have ended, or its time is up.
func (w *Worker) drainSessions(timeUp context.Context) {
	if len(w.sessions.hosts) > 0 {
		_ = w.announce(timeUp) // so that it is given no new ones
	}
	owns := func(host *session.Host) bool {
		live, _ := host.List()
		return len(live) > 0 && !host.Served()
	}
	for waiting := !w.config.EndSessionsAtStop; waiting && slices.ContainsFunc(w.sessions.hosts, owns); {
		select {
		case <-time.After(passDelay):
		case <-timeUp.Done():
			waiting = false
		}
	}
	w.sessions.close()
}

// close lets no more assigned calls begin.
func (s *sessions) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
}

func (s *sessions) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// endSessions frees what no other worker of the process goes on with.
func (w *Worker) endSessions() {
	for _, host := range w.sessions.hosts {
		if !host.Served() {
			host.EndAll("its worker was stopped")
		}
	}
}

// retireHosts spares the next calls of the ended sessions a lease of waiting. A restricted login may not write that.
func (w *Worker) retireHosts(ctx context.Context) {
	for _, host := range w.sessions.hosts {
		if _, changes := host.List(); changes > 0 && !host.Served() && w.schedulerRole() == scheduler.Regular {
			_ = w.store.Sessions.RetireHost(ctx, host.ID)
		}
	}
}
