package dispatch

import (
	"context"
	"errors"
	"math/rand/v2"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// News can be missed, so a waiting call is also read this often, or more seldom when many
	// wait or it has waited long: reads must not crowd out the work on a broker that is behind.
	pollEvery   = 2 * time.Second
	slowestPoll = 10 * time.Second
	pollPerCall = 2 * time.Millisecond
)

// Ticket is one submitted call. One goroutine at a time may use it.
type Ticket struct {
	session    *Session
	label      protocol.Update
	call       *store.Call
	submission store.Submission
	span       tracing.Span
	landed     func() // is called once the submission has its answer

	// reconnected is closed once news may have been missed.
	reconnected <-chan struct{}

	stored, attached bool
	last             *store.Event
	unserved         lifecycle.Unserved

	told int // how far OnUpdate has heard of its tries; guarded by session.mu
	// progress is the last that OnUpdate has heard of, and live says that it came from the worker. session.mu guards them too.
	progress protocol.Progress
	live     bool
	heard    atomic.Pointer[store.Event] // a finished event
	news     chan struct{}
}

// Stored waits until the broker has the call, and reports whether it had it already.
func (t *Ticket) Stored(ctx context.Context) (attached bool, err error) {
	if !t.stored {
		holder, err := t.submission.Wait(ctx)
		switch {
		case err == nil:
			err = t.takeCall(ctx, holder)
		case isGone(err): // the call that held the key has been trimmed just now
			t.giveUp(store.ErrGone)
			err = nil
		}
		t.landed()
		t.submission, t.landed = store.Submission{}, func() {}
		if err != nil {
			return false, err
		}
	}
	return t.attached, nil
}

// takeCall makes this the ticket of the call that holds its key.
func (t *Ticket) takeCall(ctx context.Context, holder *store.Call) error {
	t.attached = holder != t.call
	if t.attached && t.session.turn.Resumed.IsZero() {
		if err := conflict(t.call, holder); err != nil {
			return err
		}
	}
	t.stored, t.call = true, holder
	if t.attached {
		t.session.readAhead(ctx, holder.Key)
		return t.session.noteAttached(ctx)
	}
	return nil
}

// CanWait reports whether Await may be put off for a moment: it most likely has only to take the news of the result,
// and nothing else depends on when it does.
func (t *Ticket) CanWait() bool {
	return !t.attached && t.call.Lane == lifecycle.Ready && t.unserved.Since.IsZero() && t.session.turn.OnUpdate == nil && t.span == tracing.Span{}
}

// Await returns when the call has its result, or is pending and not to be waited for.
func (t *Ticket) Await(ctx context.Context) error {
	if err := t.await(ctx); err != nil {
		t.span.EndWith(err)
		return err
	}
	t.span.EndCall(t.last.Result)
	return nil
}

func (t *Ticket) await(ctx context.Context) error {
	s := t.session
	s.waiting.Add(1)
	defer s.waiting.Add(-1)
	if _, err := t.Stored(ctx); err != nil {
		return err
	}
	if t.last == nil && !t.attached && t.call.Lane == lifecycle.Refused {
		t.last, _ = s.store.Events.EndIfUntouched(ctx, t.call, t.call.Refusal) // if it fails, check does it the long way
	}
	stale := t.last == nil && (t.attached || t.call.Lane == lifecycle.Refused || t.mustLookForWorkers())
	if t.last == nil {
		t.last = store.NoEvent
	}
	for first := true; ; first = false {
		if heard := t.heard.Load(); heard != nil && heard.Nonce == t.call.Nonce {
			t.last = heard
		} else if stale {
			t.reconnected = s.store.Reconnected()
			// An outage does not end the wait: the call is safe, and its deadline bounds it.
			if err := t.check(ctx); err != nil && (!errors.Is(err, store.ErrUnreachable) || s.store.Now().After(t.call.Due())) {
				return err
			}
		}
		held := t.last.State(t.call) == protocol.StateHeld
		if held && first {
			s.mu.Lock()
			s.tellEvent(t, t.call.Lane, t.last)
			s.mu.Unlock()
		}
		if t.last.Finished() || s.turn.Detach || held && !s.turn.WaitForApproval {
			t.close()
			return nil
		}
		if err := t.sleep(ctx); err != nil {
			return err
		}
		stale = true
	}
}

func (t *Ticket) sleep(ctx context.Context) error {
	s := t.session
	settings := s.store.Settings()
	wait := max(min(pollEvery, settings.Lease/2), time.Duration(s.waiting.Load())*pollPerCall)
	wait = max(wait, min(s.store.Now().Sub(t.call.Queued)/2, slowestPoll))
	wait += rand.N(wait / 2)
	if step := t.next(); step.Action != lifecycle.NotUnderstood { // any step but Wait is due now
		wait = min(wait, max(step.Until.Sub(s.store.Now()), 0))
	}
	timer := time.NewTimer(max(wait, time.Millisecond))
	defer timer.Stop()
	select {
	case <-t.news:
	case <-timer.C:
	case <-t.reconnected:
	case <-s.store.Closed():
		return store.ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	return nil
}

func (t *Ticket) wake() {
	select {
	case t.news <- struct{}{}:
	default:
	}
}

func (t *Ticket) close() {
	s := t.session
	s.mu.Lock()
	defer s.mu.Unlock()
	if t.last.Finished() {
		s.tell(t, func(u *protocol.Update) { *u = UpdateFor(*u, t.call.Lane, t.last) })
	}
	delete(s.tickets, t.label.Key)
}

// Result returns what Await found. A large result is read only now, so that those which wait
// their turn in a batch take little memory.
func (t *Ticket) Result(ctx context.Context) (protocol.Result, error) {
	result, err := t.session.Result(ctx, t.call, t.last)
	if err == nil && t.label.ToolCallID != "" { // the id that this caller gave: a call that attached may be stored under an earlier one
		result.ToolCallID = t.label.ToolCallID
	}
	return result, err
}

// Result returns the whole result of a call whose last event this is, or says what it is doing.
func (d *Dispatcher) Result(ctx context.Context, c *store.Call, last *store.Event) (protocol.Result, error) {
	if !last.Finished() {
		pending := protocol.Result{Status: protocol.StatusPending, State: last.State(c), Attempts: last.Try, Worker: last.Worker}
		return pending.For(c.Call), nil
	}
	result := *last.Result
	if last.Blob != nil || len(last.Log) > 0 {
		whole := *last
		whole.Result = new(result) // an update may still refer to the outline
		switch err := d.store.Events.Load(ctx, &whole); {
		case errors.Is(err, store.ErrDamaged):
			return *store.Forgotten(c).Result, nil
		case err != nil:
			return protocol.Result{}, err
		}
		result = *whole.Result
	}
	// A tool that makes this call may return its error, which must not vouch for the rest of that tool's try.
	if failure := result.Error; failure != nil && tools.CallFrom(ctx).Attempt > 0 {
		result.Error = new(*failure)
		result.Error.NoEffect = false
	}
	return result, nil
}
