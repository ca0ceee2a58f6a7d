// Package pool is the caller's side of a pool: submit calls and await their results, cancel and
// approve them, read their history and replay it.
//
// A tool's failure is a Result. An error from this package means that the request was wrong, or
// that the pool was full or out of reach. When a context ends, the waiting stops and the calls go on.
package pool

import (
	"context"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// The kinds of error, for errors.Is.
var (
	// ErrInvalid is a mistake in the request.
	ErrInvalid = dispatch.ErrInvalid
	// ErrNotFound is a call, run or tool that the pool lacks.
	ErrNotFound = store.ErrNotFound
	// ErrConflict is a request at odds with what is stored, such as a key that another call holds.
	ErrConflict = dispatch.ErrConflict
	// ErrFull means that the pool is at its size budget, or that its broker is out of space. It still
	// finishes the calls that it has, once there is room for their results.
	ErrFull = store.ErrFull
	// ErrUnreachable means that the broker gave no answer for a minute, or for a lease if its disk is full,
	// which is also ErrFull. A call that was being submitted may have been stored: repeat it under the same run id.
	ErrUnreachable = store.ErrUnreachable
	// ErrClosed means that [Pool.Close] was called.
	ErrClosed = store.ErrClosed
)

// Config names a pool. The zero Config is the default pool, with no log.
type Config struct {
	Name string
	Log  zerolog.Logger
}

// Pool is an open pool. It is safe for concurrent use.
type Pool struct{ handle }

// handle lets the other packages of this module reach what lies under a Pool.
type handle = dispatch.Handle

// Open opens a pool, and creates it with default settings if it is new. Until Close, the Pool takes
// its turn at ending overdue calls and trimming history. ctx bounds only the opening.
func Open(ctx context.Context, conn *nats.Conn, config Config) (*Pool, error) {
	d, err := dispatch.Open(ctx, conn, config.Name, config.Log)
	if err != nil {
		return nil, err
	}
	return &Pool{d.Handle()}, nil
}

// Close releases the Pool, and ends every wait on it with ErrClosed. Calls that were submitted go on,
// and the connection stays open.
func (p *Pool) Close() { p.dispatcher().Close() }

// Name returns the pool's name.
func (p *Pool) Name() string { return p.stored().Pool() }

func (p *Pool) dispatcher() *dispatch.Dispatcher { return dispatch.Of(p) }

func (p *Pool) stored() *store.Store { return p.dispatcher().Store() }

func (p *Pool) history() history.Reader { return history.Reader{Store: p.stored()} }
