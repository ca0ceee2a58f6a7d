// Package worker serves tools to a pool: it pulls calls, runs each through a middleware chain, and
// stores its result.
//
// Inside every chain sits the gate, which records each try before it begins and refuses one that
// is unsafe. When a worker dies, another repeats its read-only and idempotent calls, and ends its
// side-effect calls as outcome_unknown.
package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/reuse"
	"github.com/toolpool-dev/toolpool/internal/core/scheduler"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Worker serves a fixed set of tools. Its methods are safe for concurrent use.
type Worker struct {
	conn     *nats.Conn
	config   Config
	log      zerolog.Logger
	identity protocol.WorkerInfo
	runners  []*toolRunner
	// sharedSlots is nil unless the config has Slots.
	sharedSlots *store.SharedSlots

	ran, opened, draining, toolsChanged atomic.Bool
	started                             chan struct{}
	aborted                             chan struct{}
	abort                               func()

	// These are set by Run.
	store *store.Store
	// life outlasts Run's context, so that the results of a drain are stored.
	life            context.Context
	handlers, tries *reuse.Goroutines
	room            *room.Room
	running         running
	sessions        sessions
	peers           peers
	cancels         cancels
}

// New checks the config and its tools. It does not touch the broker.
func New(conn *nats.Conn, config Config) (*Worker, error) {
	if err := config.validate(); err != nil {
		return nil, err
	}
	w := &Worker{conn: conn, config: config, identity: newIdentity(), started: make(chan struct{}), aborted: make(chan struct{})}
	w.abort = sync.OnceFunc(func() { close(w.aborted) })
	w.log = config.Log.With().Str("worker", w.identity.ID).Logger()
	w.config.Log = w.log
	w.identity.Slots, w.sharedSlots = config.Slots, store.NewSharedSlots(config.Slots)
	if config.Cache == nil {
		w.config.Cache = cache.NewMemory(0)
	}
	for _, tool := range config.Tools {
		w.runners = append(w.runners, newToolRunner(w, tool))
	}
	if err := w.findHosts(); err != nil {
		return nil, err
	}
	return w, nil
}

var notInID = regexp.MustCompile(`\..*|[^A-Za-z0-9_-]`)

func newIdentity() protocol.WorkerInfo {
	host, _ := os.Hostname()
	id := fmt.Sprintf("%.50s-%.8s", notInID.ReplaceAllString(host, ""), protocol.NewID())
	return protocol.WorkerInfo{ID: id, Host: host, PID: os.Getpid(), Started: time.Now().UTC()}
}

// Run serves until ctx ends, and then drains: it takes no more calls, hands back those that are not
// inside a try, and lets the tries end. It waits out a broker that is away or full. It may be called once.
func (w *Worker) Run(ctx context.Context) (err error) {
	if w.ran.Swap(true) {
		return errors.New("a worker runs only once: make another with New")
	}
	if w.store, err = store.Open(ctx, w.conn, w.config.Pool, 0); err != nil {
		return unlessStopped(ctx, err)
	}
	defer w.store.Close()
	if err := w.checkFormat(); err != nil {
		return err
	}
	w.store.WaitForSpace() // a result in hand is worth the wait
	w.opened.Store(true)
	var watching sync.WaitGroup
	defer watching.Wait()
	life, endLife := context.WithCancel(w.log.WithContext(context.WithoutCancel(ctx)))
	defer endLife()
	w.life, w.handlers, w.tries = life, reuse.Until(life.Done()), reuse.Until(life.Done())
	watching.Go(func() { w.store.WatchSpace(life, w.log) })
	w.room = room.New(life, cmp.Or(w.config.MaxHeldBytes, defaultMaxHeld))

	stopWatching, err := w.store.Live.WatchStops(w.identity.ID, w.running.stop, w.running.pauseCheckpoints)
	if err != nil {
		return err
	}
	defer stopWatching()
	stopHearing, err := w.store.Cancels.Watch(w.hearCancellation)
	if err != nil {
		return err
	}
	defer stopHearing()
	stopHolds, err := w.store.Scheduling.WatchHolds(w.hearHold)
	if err != nil {
		return err
	}
	defer stopHolds()
	stopErasing, err := w.store.Erasure.AnswerClears(w.identity.ID, w.eraseCached)
	if err != nil {
		return err
	}
	defer stopErasing()
	stopAssignments, err := w.watchAssignments()
	if err != nil {
		return err
	}
	defer stopAssignments()
	w.cancels.begin(w.store)
	w.reviewTools(ctx)
	if err := w.announce(ctx); err != nil {
		return unlessStopped(ctx, err)
	}
	serving, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var beating sync.WaitGroup
	beating.Go(func() { fail(w.heartbeat()) })
	beating.Go(w.keepCalls)
	beating.Go(w.keepSpecs)
	beating.Go(func() {
		scheduler.Run(life, w.store, w.identity.ID, w.log, w.schedulerRole)
	})
	beating.Go(func() { w.watchTools(serving) })

	w.countAsHost(1)
	if err := w.serve(serving); err != nil {
		fail(err)
	}
	w.countAsHost(-1)
	w.drain(endLife)
	w.endSessions()
	beating.Wait()
	w.retire(ctx)
	return unlessStopped(ctx, context.Cause(serving))
}

// schedulerRole takes an inbox prefix for the sign of a restricted login, whose refused write a broker would log.
func (w *Worker) schedulerRole() scheduler.Role {
	if w.conn.Opts.InboxPrefix != "" {
		return scheduler.LastResort
	}
	return scheduler.Regular
}

// unlessStopped drops an error that only reflects the end of ctx.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// serve registers the tools, and pulls their calls until ctx ends.
func (w *Worker) serve(ctx context.Context) error {
	var registering errgroup.Group
	registering.SetLimit(8)
	for _, s := range w.runners {
		registering.Go(func() error { return s.register(ctx) })
	}
	if err := registering.Wait(); err != nil {
		return err
	}
	var waiting atomic.Int64
	waiting.Store(int64(len(w.runners)) + 1) // and the demands for approval
	pulling := func() {
		if waiting.Add(-1) == 0 {
			w.log.Info().Str("pool", w.store.Pool()).Int("tools", len(w.runners)).Msg("serving")
			close(w.started)
		}
	}
	group, ctx := errgroup.WithContext(ctx)
	for _, s := range w.runners {
		group.Go(func() error { return s.pull(ctx, pulling) })
	}
	group.Go(func() error {
		err := w.awaitDemands(ctx)
		if err == nil {
			pulling()
		}
		return err
	})
	return group.Wait()
}

// Started is closed once Run has registered the tools and is pulling their calls, and the whole pool goes
// by their need for approval. That takes three seconds if a known tool did not need it before.
func (w *Worker) Started() <-chan struct{} { return w.started }

// Ready returns nil while the worker can take calls, and else the reason why not.
// That is pool.ErrFull while the broker is out of space.
func (w *Worker) Ready() error {
	if w.opened.Load() && w.store.Connected() {
		if err := w.store.OutOfSpace(); err != nil {
			return err
		}
	}
	select {
	case <-w.started:
	default:
		return errors.New("it has not started")
	}
	switch {
	case w.draining.Load():
		return errors.New("it is stopping")
	case !w.store.Connected(), !w.peers.current(w.lease()):
		return store.ErrUnreachable
	}
	stuck := 0
	for _, s := range w.runners {
		if err := s.ready(); err != nil {
			return err
		}
		stuck += int(s.stuck.Load())
	}
	if stuck > 0 && stuck == w.config.Slots {
		return errors.New("every slot is held by a try that will not stop")
	}
	return nil
}

// Info describes the worker and its slots, as the pool lists it.
func (w *Worker) Info() protocol.WorkerInfo {
	info := w.identity
	info.Draining = w.draining.Load()
	info.Tools = make(map[string]protocol.Slots, len(w.runners))
	for _, s := range w.runners {
		name := s.spec.Name
		if s.denied {
			info.Denied = append(info.Denied, name)
		}
		if err := s.unavailable(); err != nil {
			if info.Unavailable == nil {
				info.Unavailable = map[string]string{}
			}
			info.Unavailable[name] = cmp.Or(err.Error(), "it is not ready")
		} else if _, obstacle := s.eligibility.get(); obstacle == nil {
			info.Tools[name] = s.slots()
		}
	}
	return info
}
