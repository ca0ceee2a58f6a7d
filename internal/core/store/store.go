// Package store is all that knows a pool's subjects, streams and stored format.
//
// Every write that matters is compare-and-set, so a write whose reply was lost is simply sent again.
// Every read goes to the stream's leader, and none needs a consumer.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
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

// Store is one process's handle on a pool. It is safe for concurrent use.
type Store struct {
	conn      *nats.Conn
	pool      string
	prefix    string // of every subject
	apiPrefix string // of JetStream's API, in the connection's domain
	patience  time.Duration
	replies   *replies

	skew        atomic.Int64 // the broker's clock less ours
	reconnected atomic.Pointer[chan struct{}]
	unfit       atomic.Pointer[error] // see watchFitness
	closed      <-chan struct{}
	endLife     func()
	watching    sync.WaitGroup

	catalog catalogCache
	roster  atomic.Pointer[Roster]
}

// Open opens a pool, and creates it with defaults if it is new. An operation that gets no answer
// is repeated for as long as patience, or for ever if that is zero.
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
	s := &Store{
		conn: conn, pool: pool, prefix: "toolpool." + pool + ".", apiPrefix: jsdomain.APIPrefix(conn), patience: patience,
		replies: replies, closed: life.Done(), endLife: endLife,
	}
	s.reconnected.Store(new(make(chan struct{})))
	changes := conn.StatusChanged(nats.CONNECTED, nats.CLOSED)
	s.watching.Go(func() { s.watchConnection(changes) })

	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, ErrUnreachable)
	defer cancel()
	reconnected := s.Reconnected()
	if _, err = s.Catalog(ctx); err == nil {
		err = s.checkAtOpen(ctx)
	}
	if err != nil {
		s.Close()
		return nil, fmt.Errorf("cannot open pool %s: %w", pool, err)
	}
	s.watching.Go(func() { s.watchFitness(life, reconnected) })
	return s, nil
}

// Missing reports whether the broker says that it has no such pool.
func Missing(ctx context.Context, conn *nats.Conn, pool string) bool {
	js, err := jetstream.NewWithAPIPrefix(conn, jsdomain.APIPrefix(conn))
	if err == nil {
		_, err = js.Stream(ctx, streamName(pool, config))
	}
	return errors.Is(err, jetstream.ErrStreamNotFound)
}

func (s *Store) watchConnection(changes chan nats.Status) {
	defer s.conn.RemoveStatusListener(changes)
	for {
		select {
		case <-s.closed:
			return
		case status, open := <-changes:
			close(*s.reconnected.Swap(new(make(chan struct{}))))
			if !open || status == nats.CLOSED {
				return
			}
		}
	}
}

// Close fails the operations in flight. It leaves the connection open.
func (s *Store) Close() {
	s.endLife()
	s.replies.close()
	s.watching.Wait()
}

// Pool returns the pool's name.
func (s *Store) Pool() string { return s.pool }

// Connected reports whether the link to the broker is up.
func (s *Store) Connected() bool { return s.conn.IsConnected() }

// Reconnected is closed when the connection next comes back, or is closed for good.
// Whatever was published meanwhile has been missed.
func (s *Store) Reconnected() <-chan struct{} { return *s.reconnected.Load() }

// Flush returns once the broker has all that was sent, or after a second.
func (s *Store) Flush() { _ = s.conn.FlushTimeout(time.Second) }

// Now is the time by the broker's clock, which stamps every stored message.
func (s *Store) Now() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) }

// setClock takes a time that the broker gave in answer to a request sent at asked.
func (s *Store) setClock(broker, asked time.Time) {
	switch now := time.Now(); {
	case broker.IsZero():
	case broker.After(now):
		s.skew.Store(int64(broker.Sub(now)))
	case broker.Before(asked):
		s.skew.Store(int64(broker.Sub(asked)))
	default:
		s.skew.Store(0)
	}
}
