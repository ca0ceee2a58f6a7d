package store

import (
	"context"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// ForkCall tells a run of a call that one of its forks, or one of theirs, has made. It lies among that run's
// subjects, and outlives the fork. So it has no arguments, which an erase of the fork would miss.
type ForkCall struct {
	header
	Key       protocol.Key `json:"key"`
	Name      string       `json:"name"`
	ForkNonce string       `json:"fork_nonce"`
}

func (s *link) forkCallSubject(root Root, rest string) string {
	return s.runSubject(root.ID, "forks."+root.Nonce+"."+rest)
}

// NoteForkCall tells a fork's root of a call, unless that run can never go on. It is safe to repeat.
func (s Runs) NoteForkCall(ctx context.Context, fork *Run, call protocol.Call) error {
	root := fork.Root()
	head, last, err := s.Latest(ctx, root.ID)
	if err != nil || head == nil || head.Nonce != root.Nonce || last.Ended() {
		return unless(err, ErrDamaged) // as it is while it is being erased
	}
	data, err := encode(&ForkCall{Key: call.Key, Name: call.Name[:min(len(call.Name), 200)], ForkNonce: fork.Nonce})
	if err == nil {
		_, err = s.swap(ctx, runs, 0, s.forkCallSubject(root, fork.Nonce+"."+string(call.Key)), data)
	}
	return unless(err, ErrLost)
}

// ForkCalls yields the calls that have been noted for a run's root, the oldest first.
func (s Runs) ForkCalls(ctx context.Context, r *Run) iter.Seq2[*ForkCall, error] {
	return seqs.Map(s.scan(ctx, runs, s.forkCallSubject(r.Root(), ">"), 0), func(msg message) (*ForkCall, error) {
		noted := &ForkCall{}
		return noted, decode(msg.Data, noted)
	})
}
