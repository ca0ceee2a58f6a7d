package store

import (
	"context"
	"encoding/json"
	"errors"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Summary stands for the start of a conversation. It lies outside the steps of the run that made it,
// since it must go when any of the runs that it covers does. One without text stands for no summary.
type Summary struct {
	header
	// Token tells one writer's summary from another's. Nonce is that of the run that made it.
	Token string `json:"token"`
	Nonce string `json:"nonce,omitempty"`
	Text  string `json:"text,omitempty"`
	// It covers the runs before the one whose link has the sequence Link, and that one's first Covers messages.
	Link   uint64 `json:"link,omitempty"`
	Covers int    `json:"covers,omitempty"`
	// Kept counts the messages that followed those when it was made.
	Kept int `json:"kept,omitempty"`
	// State is the thread's state before the run of Link.
	State map[string]json.RawMessage `json:"state,omitempty"`
	// CallIDs has a short hash of each call's id in the runs before that of Link, which a driver does not read.
	CallIDs []byte `json:"call_ids,omitempty"`

	Seq uint64 `json:"-"`
}

func summaryOwner(r *Run) string { return conversationOwner(r) + ".~summary" }

func (s *link) summarySubject(r *Run) string { return s.prefix + summaryOwner(r) + ".text" }

// LastSummary returns the newest summary of a run's conversation, or the zero Summary.
func (s Runs) LastSummary(ctx context.Context, r *Run) (*Summary, error) {
	msg, err := s.get(ctx, runs, query{Last: s.summarySubject(r)})
	if err != nil {
		return &Summary{}, unless(err, ErrNotFound)
	}
	return s.decodeSummary(ctx, msg)
}

// Summaries yields every summary of a run's conversation, the oldest first.
func (s Runs) Summaries(ctx context.Context, r *Run) iter.Seq2[*Summary, error] {
	return seqs.Map(s.scan(ctx, runs, s.summarySubject(r), 0), func(msg message) (*Summary, error) { return s.decodeSummary(ctx, msg) })
}

func (s Runs) decodeSummary(ctx context.Context, msg message) (*Summary, error) {
	summary := &Summary{Seq: msg.Seq}
	err := decode(msg.Data, summary)
	if err == nil {
		err = s.unpack(ctx, summary)
	}
	if errors.Is(err, ErrDamaged) { // as it is while it is being erased; another can be made
		return &Summary{Seq: msg.Seq}, nil
	}
	return summary, err
}

// AppendSummary stores a summary that r has made, if the last one still has the sequence last, and else returns ErrLost.
func (s Runs) AppendSummary(ctx context.Context, r *Run, last uint64, next *Summary) error {
	next.Token, next.Nonce = protocol.NewID(), r.Nonce
	data, err := s.pack(ctx, summaryOwner(r)+".blob", next, func() record { return &Summary{Token: next.Token} })
	if err == nil {
		next.Seq, err = s.swap(ctx, runs, last, s.summarySubject(r), data)
	}
	if err != nil {
		return err
	}
	return s.dropIfRemoved(ctx, r.ID, r.Nonce, summaryOwner(r))
}

// fenceSummaries stores an empty summary, so that a driver that has read r's messages cannot store a summary of them.
// It returns the sequence through which the older ones lie.
func (s Runs) fenceSummaries(ctx context.Context, r *Run) (through uint64, err error) {
	if r.Thread == "" || s.Known().Format < 2 { // no other run has read them, or none makes summaries
		extent, err := s.state(ctx, runs, "")
		return extent.Last, err
	}
	if err := s.putValue(ctx, summaryOwner(r)+".text", &Summary{}); errors.Is(err, ErrFull) { // a delete is how room is made
		extent, err := s.state(ctx, runs, "")
		return extent.Last, err
	} else if err != nil {
		return 0, err
	}
	fence, err := s.get(ctx, runs, query{Last: s.summarySubject(r)})
	return max(fence.Seq, 1) - 1, unless(err, ErrNotFound)
}
