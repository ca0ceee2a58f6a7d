package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nats-io/nats.go"
)

// Take pulls up to most of a tool's calls, of those that are ready now. Any that it misses are delivered again after a lease.
func (s Queues) Take(ctx context.Context, tool string, most int) (taken []Delivery, _ error) {
	sub, err := s.conn.SubscribeSync(s.conn.NewInbox())
	if err != nil {
		return nil, err
	}
	defer func() { _ = sub.Unsubscribe() }()
	if err := sub.SetPendingLimits(-1, -1); err != nil {
		return nil, err
	}
	pull := func() error {
		return s.conn.PublishRequest(s.apiPrefix+"CONSUMER.MSG.NEXT."+s.queueName(tool), sub.Subject, fmt.Appendf(nil, `{"batch":%d,"no_wait":true}`, most))
	}
	for err = pull(); err == nil && len(taken) < most; {
		var msg *nats.Msg
		waiting, cancel := context.WithTimeout(ctx, firstTimeout)
		msg, err = sub.NextMsgWithContext(waiting)
		cancel()
		if err != nil {
			break
		}
		if msg.Reply != "" {
			taken = append(taken, Delivery{link: s.link, msg: msg})
		} else if _, other := fmt.Sscanf(msg.Header.Get("Description"), "Exceeded MaxRequestBatch of %d", &most); other == nil {
			err = pull()
		} else {
			break
		}
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, nats.ErrNoResponders) {
		err = nil
	}
	return taken, err
}
