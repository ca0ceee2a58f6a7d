package store

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// End gives a call its result from outside its worker, and tells that worker. It returns the
// outline of the call's finished event, and whether that is the one written here.
func (s *Store) End(ctx context.Context, c *Call, cause *protocol.Error) (*Event, bool, error) {
	for {
		last, err := s.Current(ctx, c)
		if err != nil || last.Finished() {
			return last, false, err
		}
		finished, err := s.EndAfter(ctx, c, last, cause)
		if !errors.Is(err, ErrLost) {
			return finished, err == nil, err
		}
	}
}

// EndAfter is End for a writer whose decision holds only while last is the last event.
func (s *Store) EndAfter(ctx context.Context, c *Call, last *Event, cause *protocol.Error) (*Event, error) {
	finished, err := s.appendEnd(ctx, c, last, cause)
	if err != nil {
		return nil, err
	}
	if last.Seq == 0 { // the log may have been trimmed since it was read
		if trimmed, err := s.Trimmed(ctx, c); err != nil || trimmed {
			return Forgotten(c), err
		}
	}
	return finished, nil
}

// EndIfUntouched ends a call that has no events, in one round trip, and else returns ErrLost.
// Unlike EndAfter, it leaves it to the caller to see that the call had not been trimmed.
func (s *Store) EndIfUntouched(ctx context.Context, c *Call, cause *protocol.Error) (*Event, error) {
	if c.Approved {
		return nil, ErrLost
	}
	return s.appendEnd(ctx, c, &Event{}, cause)
}

func (s *Store) appendEnd(ctx context.Context, c *Call, last *Event, cause *protocol.Error) (*Event, error) {
	began, err := s.Began(ctx, c, last)
	if err != nil {
		return nil, err
	}
	result := protocol.Failure(c.Call, Verdict(last, cause), last.Try)
	result.Worker, result.RanMS = last.Worker, protocol.Milliseconds(s.Now().Sub(began))
	if c.Lane == Ready {
		result.QueuedMS = protocol.Milliseconds(began.Sub(c.Queued))
	}
	if last.Try == 0 {
		result.RanMS = 0
	}
	finished, err := s.Append(ctx, c, last, protocol.Event{Type: protocol.EventFinished, Try: last.Try, Result: &result})
	if err == nil && last.Worker != "" {
		// If this is missed, the worker finds out at its next write.
		_ = s.conn.Publish(s.prefix+"stop."+last.Worker, []byte(c.IdempotencyKey()))
	}
	return finished, err
}

// Began returns when the first try began of a call whose last event this is. With no try, that is now.
func (s *Store) Began(ctx context.Context, c *Call, last *Event) (time.Time, error) {
	switch {
	case last.Try == 0:
		return s.Now(), nil
	case last.Try == 1 && last.Type == protocol.EventStarted:
		return last.Time, nil
	}
	for msg, err := range s.scan(ctx, events, s.eventSubject(c.Key), 0) {
		if e, _ := decodeEvent(msg); err != nil || e.Try > 0 {
			return e.Time, err
		}
	}
	return last.Time, nil
}

// Current is Last, but tells an empty log from one that was trimmed.
func (s *Store) Current(ctx context.Context, c *Call) (*Event, error) {
	last, err := s.Last(ctx, c)
	if err != nil || last.Type != "" {
		return last, err
	}
	if trimmed, err := s.Trimmed(ctx, c); err != nil || trimmed || c.Approved {
		return Forgotten(c), err
	}
	return last, nil
}

// Verdict is the error of a call that cause ends after the event last. It never hides that a
// side effect may have happened.
func Verdict(last *Event, cause *protocol.Error) *protocol.Error {
	switch {
	case last.Type == protocol.EventStarted && !last.Effect.Repeatable():
		return Unknown(cause)
	case last.Type == protocol.EventFailed && !last.Repeatable:
		return last.Error
	}
	return cause
}

// Unknown is the error of a side-effect try that cause cut short.
func Unknown(cause *protocol.Error) *protocol.Error {
	return &protocol.Error{Kind: protocol.KindOutcomeUnknown, Message: cause.Message, Detail: cause.Detail, Cause: cause.Cause}
}

// Overdue is the error of a call that is past its Due time.
func Overdue(c *Call) *protocol.Error {
	if c.Lane == Held {
		return protocol.Errorf(protocol.KindDenied, "nobody approved it within %s", c.ApprovalWait)
	}
	return &protocol.Error{Kind: protocol.KindTimeout, Message: "its deadline of " + c.Deadline.String() + " passed", Cause: context.DeadlineExceeded}
}
