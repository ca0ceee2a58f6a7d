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
	// spare gets a signal when an answer comes that no request takes: a late one, or a second one.
	spare chan struct{}

	mu      sync.Mutex
	count   uint64
	waiting map[string]chan *nats.Msg
}

func listenForReplies(conn *nats.Conn) (r *replies, err error) {
	r = &replies{inbox: conn.NewInbox() + ".", spare: make(chan struct{}, 1), waiting: map[string]chan *nats.Msg{}}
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
		r.signalSpare()
	}
}

func (r *replies) signalSpare() {
	select {
	case r.spare <- struct{}{}:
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
	if len(r.waiting[subject]) > 0 {
		r.signalSpare()
	}
	delete(r.waiting, subject)
}

func (r *replies) close() { _ = r.sub.Unsubscribe() }
