// Package store is all that knows a pool's subjects, streams and stored format.
//
// Every write that matters is compare-and-set, so a write whose reply was lost is simply sent again.
// Every read goes to the stream's leader, and none depends on a consumer.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/jsdomain"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// The errors that callers act on.
var (
	ErrNotFound    = errors.New("not found")
	ErrLost        = errors.New("another writer came first")
	ErrFull        = errors.New("the pool is full")
	ErrUnreachable = errors.New("the broker does not answer")
	ErrNewer       = errors.New("it was stored by a newer toolpool: upgrade this program")
	ErrDamaged     = errors.New("a stored message cannot be read")
	ErrNotJSON     = errors.New("it holds invalid JSON")
)

// openTimeout outlasts the election of a new leader.
const openTimeout = 30 * time.Second

// Store is one process's handle on a pool, with a part for each thing that is stored. It is safe for concurrent use.
type Store struct {
	*link
	Calls      Calls
	Events     Events
	Cancels    Cancels
	Queues     Queues
	Runs       Runs
	Config     Config
	Presence   Presence
	Live       Live
	Retention  Retention
	Receipts   Receipts
	Scheduling Scheduling
	Sessions   Sessions
	Erasure    Erasure
	Tokens     Tokens
}

// The parts of a Store.
type (
	Calls      struct{ *link } // queue and history in one
	Events     struct{ *link } // each call's log
	Cancels    struct{ *link } // of runs and batches
	Queues     struct{ *link } // a consumer for each tool
	Runs       struct{ *link } // agents' runs and threads
	Config     struct{ *link } // the settings, the format and the tools
	Presence   struct{ *link } // who is alive
	Live       struct{ *link } // news, which is not stored
	Retention  struct{ *link } // measuring, trimming and deleting
	Receipts   struct{ *link } // for calls that were trimmed early
	Scheduling struct{ *link } // the scheduler's lease, and messages to and from it
	Erasure    struct{ *link } // overwriting what a scope has stored
	Sessions   struct{ *link } // where each lives
	Tokens     struct{ *link } // for the clients of servers
)

// Open opens a pool, and creates it with defaults if it is new. An operation that gets no answer
// is repeated for as long as patience, or for ever if that is zero, as it is for a worker.
func Open(ctx context.Context, conn *nats.Conn, pool string, patience time.Duration) (*Store, error) {
	pool = cmp.Or(pool, "default")
	if err := protocol.CheckName("pool name", pool); err != nil {
		return nil, err
	}
	if conn == nil {
		return nil, errors.New("no connection to a broker: get one from broker.Connect or embedded.Open")
	}
	replies, err := listenForReplies(conn)
	if err != nil {
		return nil, fmt.Errorf("cannot open pool %s: %w", pool, err)
	}
	life, endLife := context.WithCancel(context.WithoutCancel(ctx))
	l := &link{
		conn: conn, pool: pool, prefix: "toolpool." + pool + ".", apiPrefix: jsdomain.APIPrefix(conn), patience: patience,
		replies: replies, medium: newWindow(), large: newWindow(), closed: life.Done(), endLife: endLife,
	}
	s := &Store{l, Calls{l}, Events{l}, Cancels{l}, Queues{l}, Runs{l}, Config{l}, Presence{l}, Live{l}, Retention{l}, Receipts{l}, Scheduling{l}, Sessions{l}, Erasure{l}, Tokens{l}}
	l.store = s
	l.space.id, l.space.news = protocol.NewID(), make(chan struct{}, 1)
	s.reconnected.Store(new(make(chan struct{})))
	changes := conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	s.watching.Go(func() { s.watchConnection(changes) })

	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, ErrUnreachable)
	defer cancel()
	reconnected := s.Reconnected()
	if _, err = s.Config.Read(ctx); err == nil {
		err = s.checkAtOpen(ctx)
	}
	if err == nil && patience > 0 {
		err = s.hearOfShortages(life)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot open pool %s: %w", pool, err)
	}
	s.watching.Go(func() { s.watchFitness(life, reconnected) })
	return s, nil
}

// Ready returns nil while new calls can be stored, as far as is known, and else the reason why not.
func (s *Store) Ready() error {
	if !s.Connected() {
		return errors.New("the broker is out of reach")
	}
	return s.OutOfSpace()
}

// Missing reports whether the broker says that it has no such pool.
func Missing(ctx context.Context, conn *nats.Conn, pool string) bool {
	js, err := jetstream.NewWithAPIPrefix(conn, jsdomain.APIPrefix(conn))
	if err == nil {
		_, err = js.Stream(ctx, streamName(pool, config))
	}
	return errors.Is(err, jetstream.ErrStreamNotFound)
}
