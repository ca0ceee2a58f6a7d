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
	waiting map[string]*request
}

func listenForReplies(conn *nats.Conn) (r *replies, err error) {
	r = &replies{inbox: conn.NewInbox() + ".", spare: make(chan struct{}, 1), waiting: map[string]*request{}}
	if r.sub, err = conn.Subscribe(r.inbox+"*", r.route); err != nil {
		return nil, err
	}
	return r, r.sub.SetPendingLimits(-1, -1)
}

func (r *replies) route(msg *nats.Msg) {
	r.mu.Lock()
	asker := r.waiting[msg.Subject]
	r.mu.Unlock()
	if asker == nil {
		r.signalSpare()
		return
	}
	asker.leaveWindow(len(msg.Data) > 0) // now, as it may be awaited only after others have been sent
	select {
	case asker.answers <- msg:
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

// expect gives a request a new reply subject, whose answers it gets until that is forgotten.
func (r *replies) expect(asker *request) {
	asker.answers = make(chan *nats.Msg, 1)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.count++
	asker.msg.Reply = r.inbox + strconv.FormatUint(r.count, 36)
	r.waiting[asker.msg.Reply] = asker
}

func (r *replies) forget(subject string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if asker := r.waiting[subject]; asker != nil && len(asker.answers) > 0 {
		r.signalSpare()
	}
	delete(r.waiting, subject)
}

func (r *replies) close() { _ = r.sub.Unsubscribe() }
