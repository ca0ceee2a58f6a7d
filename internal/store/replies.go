package store

import (
	"strconv"
	"sync"

	"github.com/nats-io/nats.go"
)

// replies routes the broker's answers to their requests. Unlike nats.Conn.Request it parts sending
// from waiting, so that writes can be pipelined and still keep their order.
type replies struct {
	inbox string
	sub   *nats.Subscription

	mu      sync.Mutex
	count   uint64
	waiting map[string]chan *nats.Msg
}

func listenForReplies(conn *nats.Conn) (r *replies, err error) {
	r = &replies{inbox: conn.NewInbox() + ".", waiting: map[string]chan *nats.Msg{}}
	if r.sub, err = conn.Subscribe(r.inbox+"*", r.route); err != nil {
		return nil, err
	}
	return r, r.sub.SetPendingLimits(-1, -1)
}

func (r *replies) route(msg *nats.Msg) {
	r.mu.Lock()
	answers := r.waiting[msg.Subject]
	r.mu.Unlock()
	select {
	case answers <- msg:
	default:
	}
}

// expect returns a new reply subject, and where its answers arrive until it is forgotten.
func (r *replies) expect() (string, <-chan *nats.Msg) {
	answers := make(chan *nats.Msg, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	subject := r.inbox + strconv.FormatUint(r.count, 36)
	r.waiting[subject] = answers
	return subject, answers
}

func (r *replies) forget(subject string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.waiting, subject)
}

func (r *replies) close() { _ = r.sub.Unsubscribe() }
