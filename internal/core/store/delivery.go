package store

import (
	"strconv"
	"time"

	"github.com/nats-io/nats.go"
)

// Delivery is a call that the broker has handed to this worker. Its answers to the broker are
// not confirmed: one that is lost causes another delivery, which is harmless.
type Delivery struct {
	link *link
	msg  *nats.Msg

	// A session's call comes by an Assignment instead, and needs no answer. Done is called once it may be assigned again.
	Assignment *Assignment
	assigned   *Call
	Done       func()
}

// Call returns the call's outline, and how many times it was delivered before. It may be called once.
func (d Delivery) Call() (c *Call, earlier int, err error) {
	if d.assigned != nil {
		return d.assigned, 1, nil // it may have been
	}
	meta, err := d.msg.Metadata()
	if err != nil {
		return nil, 0, err
	}
	c, err = d.link.decodeCall(message{Subject: d.msg.Subject, Seq: meta.Sequence.Stream, Data: d.msg.Data, Time: meta.Timestamp})
	d.msg.Data = nil // c has a copy, and the delivery is kept for as long as the call runs
	return c, int(meta.NumDelivered) - 1, err
}

// hasMore reports whether other calls were queued behind this one.
func (d Delivery) hasMore() bool {
	meta, err := d.msg.Metadata()
	return err == nil && meta.NumPending > 0
}

// Ack says that the call has its result.
func (d Delivery) Ack() { d.answer(nil) }

// HandBack has the call delivered again, to any worker, after delay.
func (d Delivery) HandBack(delay time.Duration) {
	if delay <= 0 {
		d.answer([]byte("-NAK"))
		return
	}
	d.answer([]byte(`-NAK {"delay":` + strconv.FormatInt(int64(delay), 10) + "}"))
}

// Keep holds the call for another lease.
func (d Delivery) Keep() { d.answer([]byte("+WPI")) }

func (d Delivery) answer(data []byte) {
	if d.msg != nil {
		_ = d.link.conn.Publish(d.msg.Reply, data)
	}
}
