package store

import (
	"bytes"
	"context"
	"errors"
	"time"
)

// Settle does whatever a call is owed by whoever notices: it ends one that is refused or overdue,
// and queues one that is approved. It returns the call as it now stands, and its last event's outline.
func (s *Store) Settle(ctx context.Context, c *Call) (*Call, *Event, error) {
	for {
		last, err := s.Current(ctx, c)
		if err != nil || last.Finished() {
			return c, last, err
		}
		if c.Lane == Held && last.Type != "" {
			next, err := s.release(ctx, c, last)
			if errors.Is(err, ErrNotFound) {
				return c, Forgotten(c), nil
			}
			if err != nil {
				return c, nil, err
			}
			c = next
			continue
		}
		cause := c.Refusal
		if cause == nil && s.Now().After(c.Due()) {
			cause = Overdue(c)
		}
		if cause == nil {
			return c, last, nil
		}
		if last, err = s.EndAfter(ctx, c, last, cause); !errors.Is(err, ErrLost) {
			return c, last, err
		}
	}
}

// release is the second step of an approval: the call is stored again, as ready.
func (s *Store) release(ctx context.Context, c *Call, approval *Event) (*Call, error) {
	held, err := s.Call(ctx, c.Key)
	switch {
	case err != nil:
		return nil, err
	case held.Nonce != c.Nonce:
		return nil, ErrNotFound
	case held.Lane != Held:
		return held, nil
	}
	if err := s.LoadEvent(ctx, approval); err != nil {
		return nil, err
	}
	ready := *held
	ready.Lane, ready.Approved, ready.Queued = Ready, true, time.Time{}
	if !bytes.Equal(approval.Args, held.Args) {
		ready.Args, ready.Asked = approval.Args, held.AskedArgs()
	}
	return s.Copy(ctx, held, ready)
}
