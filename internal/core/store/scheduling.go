package store

import (
	"context"
	"errors"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Nothing on these subjects is stored. A worker's login may publish the first, and hear the second.
const (
	noticeSubject   = "live._scheduler"
	holdSubject     = "stop._holds"
	questionSubject = "scheduler"
)

// LongestCoolOff keeps one answer of a service from stopping a scope for hours.
const LongestCoolOff = 10 * time.Minute

// Hold says what must wait until a time, by the broker's clock.
//
//	WaitsForRetry     one call
//	WaitsForCallback  one call, which is parked until its deadline
//	WaitsForCoolOff   the scope's calls to the tool
//	WaitsForRate      all calls to the tool
//	WaitsForShare     all calls to the tool that the scheduler has not released. It wants to set them aside
type Hold struct {
	Why   protocol.Reason `json:"why"`
	Tool  string          `json:"tool"`
	Scope string          `json:"scope,omitempty"`
	Until time.Time       `json:"until"`
	// Session is one that its host has refused to open, and Told when a call was told of its loss, if one was.
	Session string    `json:"session,omitempty"`
	Told    time.Time `json:"told,omitzero"`
}

// Notice is a message to the scheduler. Any may be missed.
type Notice struct {
	header
	// Queued names a tool whose ready lane has gained calls, and Waiting says that the waiting lane has.
	Queued  string `json:"queued,omitempty"`
	Waiting bool   `json:"waiting,omitempty"`
	Hold    *Hold  `json:"hold,omitempty"`
	// Key is an assigned call that a worker has handed back because of Hold.
	Key protocol.Key `json:"key,omitempty"`
	// Seq is a call that a worker has handed back because of Hold, Reply is where to acknowledge it,
	// and Returns is when the broker delivers it again.
	Seq     uint64    `json:"seq,omitempty"`
	Reply   string    `json:"reply,omitempty"`
	Returns time.Time `json:"returns,omitzero"`
}

// Tell sends the scheduler a notice, if the pool's format has one.
func (s Scheduling) Tell(n Notice) { s.notify(noticeSubject, &n) }

// TellWorkers passes a hold on to every worker.
func (s Scheduling) TellWorkers(h Hold) { s.notify(holdSubject, &Notice{Hold: &h}) }

func (s *link) notify(subject string, n *Notice) {
	if data, err := encode(n); err == nil && s.Known().Format >= 2 {
		_ = s.conn.Publish(s.prefix+subject, data)
	}
}

// WatchNotices calls hear, which must not block, for each notice until stop is called.
func (s Scheduling) WatchNotices(hear func(*Notice)) (stop func(), err error) {
	return s.listenForNotices(noticeSubject, hear)
}

// WatchHolds calls hear, which must not block, for each hold that the scheduler passes on.
func (s Scheduling) WatchHolds(hear func(Hold)) (stop func(), err error) {
	return s.listenForNotices(holdSubject, func(n *Notice) {
		if n.Hold != nil {
			hear(*n.Hold)
		}
	})
}

func (s *link) listenForNotices(subject string, hear func(*Notice)) (stop func(), err error) {
	return s.listen(s.prefix+subject, func(msg *nats.Msg) {
		if n := new(Notice); decode(msg.Data, n) == nil {
			hear(n)
		}
	})
}

// Defer hands a call back until a hold is over, and asks the scheduler to set it aside meanwhile, as a call
// that is only handed back still counts against its tool's limit. grace is how much longer the broker
// keeps it back, so that the scheduler is sure to come first. A negative one has it delivered early.
func (d Delivery) Defer(h Hold, grace time.Duration) {
	if d.assigned != nil {
		d.Done() // first, as the answer may be another assignment
		d.link.notify(noticeSubject, &Notice{Hold: &h, Key: d.assigned.Key})
		return
	}
	now := d.link.Now()
	delay := max(h.Until.Sub(now), 0) + grace
	d.HandBack(delay)
	if meta, err := d.msg.Metadata(); err == nil {
		d.link.notify(noticeSubject, &Notice{Hold: &h, Seq: meta.Sequence.Stream, Reply: d.msg.Reply, Returns: now.Add(delay)})
	}
}

// Ack acknowledges the call that a notice is about, once it has a copy in the waiting lane.
func (s Scheduling) Ack(n *Notice) {
	msg := &nats.Msg{Reply: n.Reply, Sub: &nats.Subscription{}}
	if meta, err := msg.Metadata(); err == nil && meta.Stream == s.name(calls) && meta.Sequence.Stream == n.Seq {
		Delivery{link: s.link, msg: msg}.Ack()
	}
}

// Withdraw deletes the released copy of a call, which makes its copy in the waiting lane the newest again.
func (s Scheduling) Withdraw(ctx context.Context, released *Call) error {
	return s.remove(ctx, calls, released.Seq)
}

// End returns the sequence of the newest call in any lane.
func (s Calls) End(ctx context.Context) (uint64, error) {
	state, err := s.state(ctx, calls, "")
	return state.Last, err
}

// Waits is the scheduler's account of the calls that it holds back.
type Waits struct {
	header
	Tools map[string]ToolWaits `json:"tools,omitempty"`
	// Why is the reason of the call that was asked about, if it is among them.
	Why protocol.Reason `json:"why,omitempty"`
	// Every call in the waiting lane through Floor is finished. First is the least Place of the others, or zero.
	Floor uint64 `json:"floor"`
	First uint64 `json:"first,omitempty"`
}

// ToolWaits counts one tool's calls by reason. Oldest is when the first of them was queued.
type ToolWaits struct {
	Counts map[protocol.Reason]int `json:"counts"`
	Oldest time.Time               `json:"oldest"`
	// Parked counts the calls that await a callback, which are not among the others.
	Parked int `json:"parked,omitempty"`
	// Assigned counts the calls that are with their sessions' hosts, which no queue does.
	Assigned int `json:"assigned,omitempty"`
}

// Ask returns the scheduler's account, or ErrNotFound if none answers in time. key may be empty.
func (s Scheduling) Ask(ctx context.Context, key protocol.Key) (*Waits, error) {
	asking, cancel := context.WithTimeout(ctx, firstTimeout)
	defer cancel()
	msg, err := s.conn.RequestWithContext(asking, s.prefix+questionSubject, []byte(key))
	if err != nil {
		return nil, errors.Join(ErrNotFound, context.Cause(ctx))
	}
	waits := &Waits{}
	return waits, decode(msg.Data, waits)
}

// Answer gives what answer returns, unless that is nil, to each Ask until stop is called.
func (s Scheduling) Answer(answer func(protocol.Key) *Waits) (stop func(), err error) {
	return s.listen(s.prefix+questionSubject, func(msg *nats.Msg) {
		if waits := answer(protocol.Key(msg.Data)); waits != nil {
			if data, err := encode(waits); err == nil {
				_ = msg.Respond(data)
			}
		}
	})
}
