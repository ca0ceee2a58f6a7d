package agent

import (
	"context"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/attachment"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxUnseenBytes is how much of a result that no model is shown may stay with it in its thread's later runs.
const maxUnseenBytes = 16 << 10

// openThread reads what a driver needs of a run's conversation, in a few requests however long that is.
// For an agent that summarizes, it starts at the run in which the newest summary ends.
func (a *Agent) openThread(ctx context.Context, head *store.Run) (*thread, error) {
	st := a.dispatcher.Store()
	if st.Known().Format < 2 { // the first release would delete a run and leave its exchange
		if a.summarizes() {
			return nil, dispatch.Errorf(dispatch.ErrConflict, "an agent cannot summarize, as %w", store.ErrFormat)
		}
		return readThread(ctx, a.dispatcher, head)
	}
	last := &store.Summary{}
	if a.summarizes() {
		var err error
		if last, err = st.Runs.LastSummary(ctx, head); err != nil {
			return nil, err
		}
	}
	if holdsFor(last, head) {
		t := &thread{fromExchanges: true, state: last.State, summaries: []*store.Summary{last}, lastSummary: last.Seq, unread: last.CallIDs}
		err := t.readExchanges(ctx, a.dispatcher, head, last.Link)
		if _, found := t.end(last); err != nil || found { // else the run in which it ends has just been removed
			return t, err
		}
	}
	t := &thread{fromExchanges: true, lastSummary: last.Seq}
	return t, t.readExchanges(ctx, a.dispatcher, head, 0)
}

// readExchanges reads the thread from a link on: first its exchanges, and then the runs that have none yet.
func (t *thread) readExchanges(ctx context.Context, d *dispatch.Dispatcher, head *store.Run, from uint64) error {
	if head.Thread == "" {
		return nil
	}
	runs := d.Store().Runs
	exchanges, err := currentExchanges(ctx, d.Store(), head, from)
	if err != nil {
		return err
	}
	if len(exchanges) > 0 {
		from = exchanges[len(exchanges)-1].Link + 1
	}
	links, err := runs.Links(ctx, head.Thread, from)
	if err != nil {
		return err
	}
	if len(links) > 0 && links[0].Expired() && from > 0 { // the janitor has not yet removed what was read
		exchanges, t.state, t.summaries, t.unread = nil, nil, nil, nil
		if err := runs.ForgetThread(ctx, head.Thread, links[0].Seq); err != nil {
			return err
		}
	}
	for _, e := range exchanges {
		t.lastLink = e.Link
		if !e.Damaged {
			t.add(e)
		} else if err := t.follow(ctx, d, head, []store.Link{{Run: e.Run, Nonce: e.Nonce, Seq: e.Link}}); err != nil {
			return err
		}
	}
	return t.follow(ctx, d, head, links)
}

// currentExchanges returns the exchanges from a link on, of the runs that joined before head was stored.
// The newest is left out if its run had failed, and has taken a step since.
func currentExchanges(ctx context.Context, st *store.Store, head *store.Run, from uint64) ([]*store.Exchange, error) {
	exchanges, err := st.Runs.Exchanges(ctx, head.Thread, from)
	exchanges = slices.DeleteFunc(exchanges, func(e *store.Exchange) bool { return head.Seq != 0 && e.Link > head.Seq })
	newest := len(exchanges) - 1
	if err != nil || newest < 0 || (earlierRun{Exchange: exchanges[newest]}).ended() {
		return exchanges, err
	}
	last, err := st.Runs.LastStep(ctx, exchanges[newest].Run)
	if err == nil && last.Seq != exchanges[newest].Step {
		exchanges = exchanges[:newest]
	}
	return exchanges, err
}

// exchange returns what the run adds to its thread, with its results whole.
func (r *record) exchange() *store.Exchange {
	return &store.Exchange{
		Run: r.head.ID, Nonce: r.head.Nonce, Scope: r.head.Scope, Link: r.thread.link, Step: r.last.Seq, Status: r.last.Status,
		Messages: r.messages[len(r.thread.messages):], State: r.ownState,
	}
}

// storeExchange spares the thread's next run from reading a run that has just ended. If it fails, that run stores the exchange.
func (r *record) storeExchange(ctx context.Context, st *store.Store) {
	if r.head.Thread != "" && r.thread.fromExchanges && r.last.Ended() {
		exchange := r.exchange()
		abridge(exchange)
		_ = st.Runs.PutExchange(ctx, r.head.Thread, exchange)
	}
}

// abridge takes out of each large result what no model is shown. A result's text is left out too where it equals its message's.
func abridge(e *store.Exchange) {
	e.Messages = slices.Clone(e.Messages)
	for i, message := range e.Messages {
		if message.Result == nil {
			continue
		}
		result := *message.Result
		if result.Content == message.Content {
			result.Content = ""
		}
		unseen := len(result.Content) + len(result.Value) + len(result.Artifact)
		var images []protocol.Part
		var notes string
		for _, part := range result.Parts {
			if _, shown := attachment.ImageType(part); shown {
				images = append(images, part)
			} else {
				unseen, notes = unseen+len(part.Data), notes+attachment.Note(part)
			}
		}
		if unseen > maxUnseenBytes {
			result.Content, result.Value, result.Artifact, result.Parts = "", nil, nil, images
			e.Messages[i].Content += notes
			e.Abridged = append(e.Abridged, i)
		}
		e.Messages[i].Result = &result
	}
}

// shownMessages returns an exchange's messages. A result whose text abridge has left out has its message's.
func shownMessages(e *store.Exchange) []protocol.Message {
	messages := slices.Clone(e.Messages)
	for i, message := range messages {
		if message.Result != nil && message.Result.Content == "" {
			result := *message.Result
			result.Content = message.Content
			messages[i].Result = &result
		}
	}
	return messages
}
