package store

import (
	"context"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Oldest yields every run's start, the oldest first. It passes over one that cannot be read.
func (s Runs) Oldest(ctx context.Context) iter.Seq2[*Run, error] {
	return seqs.Map(s.scan(ctx, runs, s.runSubject("*", "head"), 0), func(msg message) (*Run, error) { return s.decodeRun(ctx, msg) }, ErrDamaged, ErrNewer)
}

// Expire removes a run that has ended with the step last. Its calls keep their own retention.
func (s Runs) Expire(ctx context.Context, r *Run, last *Step) error {
	extent, err := s.state(ctx, runs, "")
	if err == nil {
		err = s.purge(ctx, runs, s.prefix+summaryOwner(r)+".>", last.Seq)
	}
	if err == nil && r.Thread != "" {
		err = s.purge(ctx, runs, s.prefix+exchangeOwner(r)+".>", extent.Last)
	}
	if err != nil {
		return err
	}
	return s.purge(ctx, runs, s.runSubject(r.ID, ">"), last.Seq)
}

// ExpireThread parts a thread from its runs if links are still all of it, and else returns ErrLost.
func (s Runs) ExpireThread(ctx context.Context, name string, links []Link) error {
	data, err := encode(&Link{Run: expiredRun, Nonce: protocol.NewID()})
	if err != nil {
		return err
	}
	end, err := s.swap(ctx, runs, links[len(links)-1].Seq, s.prefix+"thread."+name, data)
	if err != nil {
		return err
	}
	if err := s.ForgetThread(ctx, name, end); err != nil {
		return err
	}
	return s.purge(ctx, runs, s.prefix+"thread."+name, end)
}
