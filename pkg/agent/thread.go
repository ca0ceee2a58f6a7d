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
	earlier  []earlierRun
	messages []protocol.Message
	state    States
	// link is the sequence of the run's own link, once it has joined. lastLink is that of the newest that was read.
	link, lastLink uint64
	// followed says that another run comes after it.
	followed bool

	// fromExchanges says that openThread has read it. unstored then has the exchanges that the broker lacks.
	fromExchanges bool
	unstored      []*store.Exchange

	// summaries has the one that held when the run began, and those that it has made.
	summaries []*store.Summary
	// lastSummary is the sequence that a new summary must follow.
	lastSummary uint64
	// unread has the ids of the calls in the runs that a summary has spared it from reading.
	unread idHashes
}

// earlierRun is one of the runs in a thread's messages.
type earlierRun struct {
	*store.Exchange
	// start is the position of its first message, and before is the thread's state before it.
	start  int
	before States
}

func (e earlierRun) ended() bool { return (&store.Step{Status: e.Status}).Ended() }

// readThread reads the whole of every earlier run.
func readThread(ctx context.Context, d *dispatch.Dispatcher, head *store.Run) (*thread, error) {
	t := &thread{}
	if head.Thread == "" {
		return t, nil
	}
	links, err := d.Store().Runs.Thread(ctx, head.Thread)
	if err != nil {
		return nil, err
	}
	return t, t.follow(ctx, d, head, links)
}

// follow reads the runs of the links that come before head's, and notes whether any comes after.
func (t *thread) follow(ctx context.Context, d *dispatch.Dispatcher, head *store.Run, links []store.Link) error {
	for _, link := range links {
		t.lastLink = link.Seq
		if link.Nonce == head.Nonce {
			t.link = link.Seq
			continue
		}
		other, err := d.Store().Runs.Get(ctx, link.Run)
		switch {
		case errors.Is(err, store.ErrNotFound), err == nil && other.Nonce != link.Nonce: // deleted
		case err != nil:
			return err
		case t.link != 0:
			t.followed = true
			return nil
		default:
			if err := t.addRun(ctx, d, other, link.Seq); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *thread) addRun(ctx context.Context, d *dispatch.Dispatcher, head *store.Run, link uint64) error {
	rec := newRecord(head, &thread{link: link})
	if err := rec.catchUp(ctx, d); err != nil {
		return err
	}
	if err := rec.answerOpenCalls(ctx, d); err != nil {
		return err
	}
	exchange := rec.exchange()
	if t.fromExchanges {
		abridge(exchange)
		t.unstored = append(t.unstored, exchange)
	}
	t.add(exchange)
	return nil
}

func (t *thread) add(e *store.Exchange) {
	t.earlier = append(t.earlier, earlierRun{Exchange: e, start: len(t.messages), before: t.state})
	t.messages, t.state = append(t.messages, shownMessages(e)...), t.state.with(e.State)
}

// ownStart is the position of the first message that no earlier run stores. A fork stores all of its own.
func (t *thread) ownStart() int {
	if len(t.earlier) == 0 {
		return 0
	}
	return len(t.messages)
}

// checkCanJoin reports why a run cannot go on at the thread's end.
func (t *thread) checkCanJoin(head *store.Run) error {
	if t.followed {
		return dispatch.Errorf(dispatch.ErrConflict, "thread %s has gone on since run %s: start a new run in it", head.Thread, head.ID)
	}
	if len(t.earlier) == 0 || t.link != 0 {
		return nil
	}
	switch previous := t.earlier[len(t.earlier)-1]; {
	case previous.Scope != head.Scope:
		return dispatch.Errorf(dispatch.ErrConflict, "thread %s belongs to another scope: use its scope, or another thread", head.Thread)
	case !previous.ended() && previous.Status != protocol.RunError:
		return dispatch.Errorf(dispatch.ErrConflict, "thread %s has an unfinished run, %s: resume or cancel it first", head.Thread, previous.Run)
	}
	return nil
}

// join also stores the exchanges that the earlier runs lack, which can no longer change once a run follows them.
func (t *thread) join(ctx context.Context, st *store.Store, head *store.Run) (err error) {
	if head.Thread != "" && t.link == 0 {
		t.link, err = st.Runs.JoinThread(ctx, head, t.lastLink)
		if err == nil {
			err = t.checkNotResumed(ctx, st)
		}
	}
	if errors.Is(err, store.ErrLost) {
		return dispatch.Errorf(dispatch.ErrConflict, "another run has just started in thread %s: wait for it to end", head.Thread)
	}
	for ; err == nil && len(t.unstored) > 0; t.unstored = t.unstored[1:] {
		err = st.Runs.PutExchange(ctx, head.Thread, t.unstored[0])
	}
	return err
}

// A failed run may resume just as a new run joins its thread. Each stores its move and then looks
// for the other's, in checkNotResumed and checkNotFollowed, so at most one goes on.
func (t *thread) checkNotResumed(ctx context.Context, st *store.Store) error {
	if len(t.earlier) == 0 {
		return nil
	}
	previous := t.earlier[len(t.earlier)-1]
	if previous.ended() {
		return nil
	}
	last, err := st.Runs.LastStep(ctx, previous.Run)
	if err == nil && last.Seq > previous.Step {
		return store.ErrLost
	}
	return err
}

// checkNotFollowed stores the failure again, if the thread has gone on.
func (r *record) checkNotFollowed(ctx context.Context, d *dispatch.Dispatcher, failure *store.Step) error {
	if r.head.Thread == "" || failure.Status != protocol.RunError {
		return nil
	}
	now := &thread{link: r.thread.link}
	links, err := d.Store().Runs.Links(ctx, r.head.Thread, now.link+1)
	if err == nil {
		err = now.follow(ctx, d, r.head, links)
	}
	if err != nil || !now.followed {
		return err
	}
	return errors.Join(now.checkCanJoin(r.head), r.append(ctx, d.Store(), &store.Step{Status: failure.Status, Error: failure.Error, Usage: failure.Usage}))
}
