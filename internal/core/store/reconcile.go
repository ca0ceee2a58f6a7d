package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Reconcile carries out what the rules say of a call, for anyone but its worker: it ends one that is
// refused, overdue, stopped or unserved, and queues an approved one. It returns the call as it then
// stands, and the outline of its last event.
func (s *Store) Reconcile(ctx context.Context, c *Call, in lifecycle.Situation) (*Call, *Event, error) {
	for {
		last, err := s.Events.Current(ctx, c)
		if err != nil {
			return c, nil, err
		}
		in.Now = s.Now()
		switch step := lifecycle.Next(c.After(last), in); step.Action {
		case lifecycle.Queue:
			ready, err := s.queueApproved(ctx, c, last)
			if err != nil {
				return c, Forgotten(c), unless(err, ErrNotFound)
			}
			c = ready
		case lifecycle.Finish:
			finished, err := s.Events.finish(ctx, c, last, step.Error)
			if err == nil && last.Seq == 0 { // the log may have been trimmed since it was read
				if trimmed, err := s.Calls.Trimmed(ctx, c); err != nil || trimmed {
					return c, Forgotten(c), err
				}
			}
			if !errors.Is(err, ErrLost) {
				return c, finished, err
			}
		default:
			return c, last, nil
		}
	}
}

// End gives a call its result from outside its worker, unless it has one, and returns that event's outline.
func (s *Store) End(ctx context.Context, c *Call, cause *protocol.Error) (*Event, error) {
	_, last, err := s.Reconcile(ctx, c, lifecycle.Situation{Stop: cause})
	if err == nil && !last.Finished() {
		err = fmt.Errorf("call %s is in a state that is not understood: %w", c.Key, ErrNewer)
	}
	return last, err
}

// EndIfUntouched ends a call that has no events, in one round trip, and else returns ErrLost.
// Unlike End, it leaves it to the caller to see that the call had not been trimmed.
func (s Events) EndIfUntouched(ctx context.Context, c *Call, cause *protocol.Error) (*Event, error) {
	step := lifecycle.Next(c.After(&Event{}), lifecycle.Situation{Stop: cause})
	if c.Approved || step.Action != lifecycle.Finish {
		return nil, ErrLost
	}
	return s.finish(ctx, c, &Event{}, step.Error)
}

// finish stores a call's failure if last is still its last event, and tells its worker.
func (s Events) finish(ctx context.Context, c *Call, last *Event, failure *protocol.Error) (*Event, error) {
	began, err := s.Began(ctx, c, last)
	if err != nil {
		return nil, err
	}
	result := protocol.Failure(c.Call, failure, last.Try)
	if last.Try > 0 {
		result.Worker, result.RanMS = last.Worker, protocol.Milliseconds(s.Now().Sub(began))
	}
	if c.Lane.Queued() {
		result.QueuedMS = protocol.Milliseconds(began.Sub(c.Queued))
	}
	finished, err := s.Append(ctx, c, last, protocol.Event{Type: protocol.EventFinished, Try: last.Try, Result: &result})
	if err == nil && last.Worker != "" {
		// If this is missed, the worker finds out at its next write.
		_ = s.conn.Publish(s.prefix+"stop."+last.Worker, []byte(c.IdempotencyKey()))
	}
	return finished, err
}

// queueApproved is the second step of an approval: the call is stored again, in its queue.
func (s *Store) queueApproved(ctx context.Context, c *Call, approval *Event) (*Call, error) {
	held, err := s.Calls.Get(ctx, c.Key)
	switch {
	case err != nil:
		return nil, err
	case held.Nonce != c.Nonce:
		return nil, ErrNotFound
	case held.Lane != lifecycle.Held:
		return held, nil
	}
	if err := s.Events.Load(ctx, approval); err != nil {
		return nil, err
	}
	ready := *held
	ready.Lane, ready.Approved, ready.Queued = lifecycle.Ready, true, time.Time{}
	if !bytes.Equal(approval.Args, held.Args) {
		ready.Args, ready.Asked = approval.Args, held.AskedArgs()
	}
	catalog, err := s.Config.Read(ctx)
	if err != nil {
		return nil, err
	}
	if spec := catalog.Tools[ready.Name]; lifecycle.Scheduled(spec) {
		ready.SendToScheduler(spec, ready.Args)
	}
	defer s.Scheduling.Tell(Notice{Queued: ready.Name})
	return s.Calls.Copy(ctx, held, ready)
}
