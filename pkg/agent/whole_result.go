package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// wholeResult returns the newest message with a result under a call's id in this run's conversation, even from behind
// a summary. Its Result is whole. It is safe to call from a tool of the run's open turn.
func (d *driver) wholeResult(ctx context.Context, toolCallID string) (protocol.Message, bool, error) {
	d.storing.Lock()
	t, own := d.rec.thread, d.rec.messages[d.rec.thread.ownStart():]
	d.storing.Unlock()
	if i := lastResult(own, toolCallID); i >= 0 {
		return own[i], true, nil
	}
	for _, run := range slices.Backward(t.earlier) {
		if i := lastResult(run.Messages, toolCallID); i >= 0 {
			return d.earlierResult(ctx, run.Exchange, i)
		}
	}
	older, err := d.summarizedExchanges(ctx)
	for _, e := range slices.Backward(older) {
		if i := lastResult(e.Messages, toolCallID); i >= 0 {
			return d.earlierResult(ctx, e, i)
		}
	}
	return protocol.Message{}, false, err
}

// summarizedExchanges reads the thread's earlier runs that the driver has not loaded, as a summary covers them.
func (d *driver) summarizedExchanges(ctx context.Context) ([]*store.Exchange, error) {
	d.storing.Lock()
	t := d.rec.thread
	summarized := len(t.summaries) > 0
	d.storing.Unlock()
	if !summarized || d.rec.head.Thread == "" {
		return nil, nil
	}
	loadedFrom := t.link
	if len(t.earlier) > 0 {
		loadedFrom = t.earlier[0].Link
	}
	all, err := d.store.Runs.Exchanges(ctx, d.rec.head.Thread, 0)
	return slices.DeleteFunc(all, func(e *store.Exchange) bool { return e.Link >= loadedFrom || e.Scope != d.rec.head.Scope }), err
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

// earlierResult returns an exchange's message with its whole result, from its run if it was abridged.
func (d *driver) earlierResult(ctx context.Context, e *store.Exchange, i int) (protocol.Message, bool, error) {
	if !slices.Contains(e.Abridged, i) {
		return shownMessages(e)[i], true, nil
	}
	whole := &thread{}
	err := whole.follow(ctx, d.dispatcher, d.rec.head, []store.Link{{Run: e.Run, Nonce: e.Nonce, Seq: e.Link}})
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return protocol.Message{}, false, err
	}
	if i = lastResult(whole.messages, e.Messages[i].Result.ToolCallID); i < 0 { // the run has been deleted
		return protocol.Message{}, false, nil
	}
	return whole.messages[i], true, nil
}
