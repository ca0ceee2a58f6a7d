package store

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// link is what the parts of a Store share: the connection, the broker's clock, and what was last read of the pool.
type link struct {
	conn      *nats.Conn
	pool      string
	prefix    string // of every subject
	apiPrefix string // of JetStream's API, in the connection's domain
	patience  time.Duration
	replies   *replies
	// medium and large pace the requests of those sizes.
	medium, large *window

	skew        atomic.Int64 // the broker's clock less ours
	reconnected atomic.Pointer[chan struct{}]
	unfit       atomic.Pointer[error] // see watchFitness
	space       space
	closed      <-chan struct{}
	endLife     func()
	watching    sync.WaitGroup

	catalog atomic.Pointer[Catalog]
	roster  atomic.Pointer[Roster]
	// reading, if set, is closed once a read for Config.Recent has ended.
	reading atomic.Pointer[chan struct{}]
	// store is how one part reaches another.
	store *Store
}

func (s *link) watchConnection(changes chan nats.Status) {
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

// ErrClosed ends the operations of a Store that is closed.
var ErrClosed error = closedError{}

type closedError struct{}

func (closedError) Error() string {
	return "the pool was closed in this program; calls that were submitted go on"
}

// Is serves the programs that look for the connection's error.
func (closedError) Is(target error) bool { return target == nats.ErrConnectionClosed }

// Closed is closed by Close.
func (s *link) Closed() <-chan struct{} { return s.closed }

// Close fails the operations in flight. It leaves the connection open.
func (s *link) Close() {
	s.endLife()
	s.replies.close()
	s.watching.Wait()
}

// Pool returns the pool's name.
func (s *link) Pool() string { return s.pool }

// Connected reports whether the link to the broker is up.
func (s *link) Connected() bool { return s.conn.IsConnected() }

// Reconnected is closed when the connection next comes back, or is closed for good.
// Whatever was published meanwhile has been missed.
func (s *link) Reconnected() <-chan struct{} { return *s.reconnected.Load() }

// Now is the time by the broker's clock, which stamps every stored message.
func (s *link) Now() time.Time { return time.Now().Add(time.Duration(s.skew.Load())) }

// setClock takes a time that the broker gave in answer to a request sent at asked.
func (s *link) setClock(broker, asked time.Time) {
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
