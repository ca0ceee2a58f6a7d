package agent

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Summary is a model's account of the start of a conversation. See Summarize.
type Summary struct {
	Text string `json:"text"`
	// Covers is how many of the Result's first Messages it stands for, besides any that the Result lacks.
	Covers int `json:"covers"`
}

// holdsFor reports whether a summary was made before a run began, or by that run.
func holdsFor(summary *store.Summary, head *store.Run) bool {
	return summary.Text != "" && (head.Seq == 0 || summary.Seq < head.Seq || summary.Nonce == head.Nonce)
}

// end returns the position of the first message that a summary does not cover, unless the thread lacks that message's run.
func (t *thread) end(summary *store.Summary) (int, bool) {
	if summary.Link == t.link && (t.link != 0 || t.lastLink == 0) {
		return t.ownStart() + summary.Covers, true
	}
	i := slices.IndexFunc(t.earlier, func(run earlierRun) bool { return run.Link == summary.Link })
	if i < 0 {
		return 0, false
	}
	return t.earlier[i].start + summary.Covers, true
}

// runAt returns the run that the message at a position belongs to, which may be the thread's own.
func (t *thread) runAt(position int) (link uint64, start int, before States) {
	if position < t.ownStart() {
		for _, run := range slices.Backward(t.earlier) {
			if run.start <= position {
				return run.Link, run.start, run.before
			}
		}
	}
	return t.link, t.ownStart(), t.state
}

// readSummaries reads the summary that held when a run began, and those that it has made.
func (t *thread) readSummaries(ctx context.Context, st *store.Store, head *store.Run) error {
	for summary, err := range st.Runs.Summaries(ctx, head) {
		switch {
		case err != nil:
			return err
		case !holdsFor(summary, head):
		case summary.Nonce == head.Nonce:
			t.summaries = append(t.summaries, summary)
		default:
			t.summaries = []*store.Summary{summary}
		}
	}
	return nil
}

func (t *thread) describeSummaries() (all []Summary) {
	for _, summary := range t.summaries {
		if end, found := t.end(summary); found {
			all = append(all, Summary{Text: summary.Text, Covers: end})
		}
	}
	return all
}

// lastSummary returns the summary that holds now, and where it ends. Without one, it has no text and ends at 0.
func (d *driver) lastSummary() (summary *store.Summary, end int) {
	d.storing.Lock()
	defer d.storing.Unlock()
	t := d.rec.thread
	if len(t.summaries) == 0 {
		return &store.Summary{}, 0
	}
	summary = t.summaries[len(t.summaries)-1]
	end, _ = t.end(summary)
	return summary, end
}

// storeSummary stores text as the summary of the messages before end, of a conversation that has length of them.
func (d *driver) storeSummary(ctx context.Context, text string, end, length int) error {
	// The step records what the summary cost, and fails if the run has been cancelled or taken over.
	if err := d.commit(ctx, &store.Step{Status: protocol.RunRunning, Next: string(ToModel)}); err != nil {
		return err
	}
	d.storing.Lock()
	defer d.storing.Unlock()
	t := d.rec.thread
	link, start, before := t.runAt(end)
	summary := &store.Summary{Text: text, Link: link, Covers: end - start, Kept: length - end, State: before, CallIDs: t.unread.with(t.messages[:start])}
	switch err := d.store.Runs.AppendSummary(ctx, d.rec.head, t.lastSummary, summary); {
	case err == nil:
		t.lastSummary = summary.Seq
	case !errors.Is(err, store.ErrLost): // if it is lost, a run that it covers has been removed, and only this driver uses it
		return err
	}
	t.summaries = append(t.summaries, summary)
	return nil
}
