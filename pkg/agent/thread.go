package agent

import (
	"context"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// thread is what comes before one run in its conversation. Each run stores only its own messages,
// so deleting a run takes them out of the conversation too.
type thread struct {
	links    []store.Link
	previous *record
	messages []protocol.Message
	state    States
	// joined says that the run is in the thread, and followed that another comes after it.
	joined, followed bool
}

func readThread(ctx context.Context, d *dispatch.Dispatcher, head *store.Run) (t *thread, err error) {
	t = &thread{}
	if head.Thread == "" {
		return t, nil
	}
	if t.links, err = d.Store().Runs.Thread(ctx, head.Thread); err != nil {
		return nil, err
	}
	for _, link := range t.links {
		if link.Nonce == head.Nonce {
			t.joined = true
			continue
		}
		other, err := d.Store().Runs.Get(ctx, link.Run)
		switch {
		case errors.Is(err, store.ErrNotFound), err == nil && other.Nonce != link.Nonce: // deleted
		case err != nil:
			return nil, err
		case t.joined:
			t.followed = true
			return t, nil
		default:
			if err := t.add(ctx, d, other); err != nil {
				return nil, err
			}
		}
	}
	return t, nil
}

func (t *thread) add(ctx context.Context, d *dispatch.Dispatcher, head *store.Run) error {
	rec := newRecord(head, &thread{state: t.state})
	if err := rec.catchUp(ctx, d); err != nil {
		return err
	}
	if err := rec.answerOpenCalls(ctx, d); err != nil {
		return err
	}
	t.previous, t.messages, t.state = rec, append(t.messages, rec.messages...), rec.state
	return nil
}

// checkCanJoin reports why a run cannot go on at the thread's end.
func (t *thread) checkCanJoin(head *store.Run) error {
	switch previous := t.previous; {
	case t.followed:
		return dispatch.Errorf(dispatch.ErrConflict, "thread %s has gone on since run %s: start a new run in it", head.Thread, head.ID)
	case previous == nil || t.joined:
		return nil
	case previous.head.Scope != head.Scope:
		return dispatch.Errorf(dispatch.ErrConflict, "thread %s belongs to another scope: use its scope, or another thread", head.Thread)
	case !previous.last.Ended() && previous.last.Status != protocol.RunError:
		return dispatch.Errorf(dispatch.ErrConflict, "thread %s has an unfinished run, %s: resume or cancel it first", head.Thread, previous.head.ID)
	}
	return nil
}

func (t *thread) join(ctx context.Context, st *store.Store, head *store.Run) error {
	if head.Thread == "" || t.joined {
		return nil
	}
	err := st.Runs.JoinThread(ctx, head, t.links)
	if err == nil {
		err = t.checkNotResumed(ctx, st)
	}
	if errors.Is(err, store.ErrLost) {
		return dispatch.Errorf(dispatch.ErrConflict, "another run has just started in thread %s: wait for it to end", head.Thread)
	}
	return err
}

// A failed run may resume just as a new run joins its thread. Each stores its move and then looks
// for the other's, in checkNotResumed and checkNotFollowed, so at most one goes on.
func (t *thread) checkNotResumed(ctx context.Context, st *store.Store) error {
	if t.previous == nil || t.previous.last.Ended() {
		return nil
	}
	last, err := st.Runs.LastStep(ctx, t.previous.head.ID)
	if err == nil && last.Seq > t.previous.last.Seq {
		return store.ErrLost
	}
	return err
}

// checkNotFollowed stores the failure again, if the thread has gone on.
func (r *record) checkNotFollowed(ctx context.Context, d *dispatch.Dispatcher, failure *store.Step) error {
	if r.head.Thread == "" || failure.Status != protocol.RunError {
		return nil
	}
	now, err := readThread(ctx, d, r.head)
	if err != nil || !now.followed {
		return err
	}
	return errors.Join(now.checkCanJoin(r.head), r.append(ctx, d.Store(), &store.Step{Status: failure.Status, Error: failure.Error, Usage: failure.Usage}))
}
