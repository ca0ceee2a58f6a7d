// Package dispatch is the caller's side of a call: it checks and stores it, waits for its result, and
// approves or cancels it. The pool and agent packages are both built on it.
package dispatch

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/scheduler"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// patience is how long one operation waits for a broker. It outlasts a restart or an election.
const patience = time.Minute

// The errors that callers act on, beside those of the store.
var (
	ErrInvalid  = errors.New("invalid request")
	ErrConflict = errors.New("conflict")
)

// Dispatcher is a caller's handle on a pool. It is safe for concurrent use.
type Dispatcher struct {
	store *store.Store
	log   zerolog.Logger

	view      atomic.Pointer[view]
	looking   chan struct{} // held while the view is refreshed
	submitted atomic.Int64  // bytes, since the view was taken
	waiting   atomic.Int64  // tickets
	checking  chan struct{} // bounds the tickets that read the store at once
	schemas   sync.Map      // of tools whose arguments are coerced here, by their JSON
	told      sync.Map      // when the scheduler was last told of each tool's calls
	lasting   atomic.Bool   // see BeScheduler

	stopUpkeep func()
}

// Open opens a pool, starts its janitor, and stands in as its scheduler when needed.
func Open(ctx context.Context, conn *nats.Conn, pool string, log zerolog.Logger) (*Dispatcher, error) {
	st, err := store.Open(ctx, conn, pool, patience)
	if err != nil {
		return nil, err
	}
	tending, stop := context.WithCancel(context.WithoutCancel(ctx))
	var done sync.WaitGroup
	done.Go(func() { janitor.Run(tending, st, log) })
	done.Go(func() { st.WatchSpace(tending, log) })
	d := &Dispatcher{
		store: st, log: log, looking: make(chan struct{}, 1), checking: make(chan struct{}, 64),
		stopUpkeep: func() { stop(); done.Wait() },
	}
	done.Go(func() { scheduler.Run(tending, st, protocol.NewID(), log, d.role) })
	return d, nil
}

// Close stops the janitor and the scheduler, and fails whatever is in flight.
func (d *Dispatcher) Close() {
	d.stopUpkeep()
	d.store.Close()
}

// Handle holds a Dispatcher and exports nothing, so that a public type can embed it.
type Handle struct{ held *Dispatcher }

func (h Handle) unwrap() *Dispatcher { return h.held }

// Handle returns a Handle on d.
func (d *Dispatcher) Handle() Handle { return Handle{d} }

// Of returns the Dispatcher under a type that embeds a Handle, as pool.Pool does.
func Of(p interface{ unwrap() *Dispatcher }) *Dispatcher { return p.unwrap() }

// Store returns the pool's store.
func (d *Dispatcher) Store() *store.Store { return d.store }

// Log returns the pool's logger.
func (d *Dispatcher) Log() *zerolog.Logger { return &d.log }

// Find returns the call with a key, or an error that says why there is none.
func (d *Dispatcher) Find(ctx context.Context, key protocol.Key) (*store.Call, error) {
	if _, err := protocol.ParseKey(string(key)); err != nil {
		return nil, Invalid(err)
	}
	c, err := d.store.Calls.Get(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil, d.noCall(ctx, key)
	}
	return c, err
}

// FindRun returns the start of an agent's run, or an error that says why there is none.
func (d *Dispatcher) FindRun(ctx context.Context, id string) (*store.Run, error) {
	if err := protocol.CheckName("run id", id); err != nil {
		return nil, Invalid(err)
	}
	run, err := d.store.Runs.Get(ctx, id)
	if errors.Is(err, store.ErrNotFound) {
		err = d.NoAgentRun(ctx, id)
	}
	return run, err
}
