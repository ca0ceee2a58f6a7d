package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// wholeResult returns the newest whole result under a call's id in this run's conversation, even from behind a summary.
// It is safe to call from a tool of the run's open turn.
func (d *driver) wholeResult(ctx context.Context, toolCallID string) (protocol.Result, bool, error) {
	d.storing.Lock()
	t, own := d.rec.thread, d.rec.messages[d.rec.thread.ownStart():]
	summarized := len(t.summaries) > 0
	d.storing.Unlock()
	if i := lastResult(own, toolCallID); i >= 0 {
		return *own[i].Result, true, nil
	}
	for _, run := range slices.Backward(t.earlier) {
		if i := lastResult(run.Messages, toolCallID); i >= 0 {
			return d.earlierResult(ctx, run.Exchange, i)
		}
	}
	if !summarized || d.rec.head.Thread == "" {
		return protocol.Result{}, false, nil
	}
	all, err := d.store.Runs.Exchanges(ctx, d.rec.head.Thread, 0)
	for _, e := range slices.Backward(all) {
		if i := lastResult(e.Messages, toolCallID); i >= 0 && e.Link < t.link && e.Scope == d.rec.head.Scope {
			return d.earlierResult(ctx, e, i)
		}
	}
	return protocol.Result{}, false, err
}

// lastResult returns the position of the last message with a result under a call's id, or -1.
func lastResult(messages []protocol.Message, toolCallID string) int {
	for i, message := range slices.Backward(messages) {
		if message.Result != nil && message.Result.ToolCallID == toolCallID {
			return i
		}
	}
	return -1
}

// earlierResult returns the result of an exchange's message, from its run if it was abridged.
func (d *driver) earlierResult(ctx context.Context, e *store.Exchange, i int) (protocol.Result, bool, error) {
	if !slices.Contains(e.Abridged, i) {
		return *shownMessages(e)[i].Result, true, nil
	}
	whole := &thread{}
	err := whole.follow(ctx, d.dispatcher, d.rec.head, []store.Link{{Run: e.Run, Nonce: e.Nonce, Seq: e.Link}})
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return protocol.Result{}, false, err
	}
	if i = lastResult(whole.messages, e.Messages[i].Result.ToolCallID); i < 0 { // the run has been deleted
		return protocol.Result{}, false, nil
	}
	return *whole.messages[i].Result, true, nil
}
