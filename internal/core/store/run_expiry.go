package store

import (
	"context"
	"iter"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
)

// Oldest yields every run's start, the oldest first.
func (s Runs) Oldest(ctx context.Context) iter.Seq2[*Run, error] {
	return seqs.Map(s.scan(ctx, runs, s.runSubject("*", "head"), 0), func(msg message) (*Run, error) { return s.decodeRun(ctx, msg) })
}

// Expire removes a run that has ended with the step last. Its calls keep their own retention.
func (s Runs) Expire(ctx context.Context, run string, last *Step) error {
	return s.purge(ctx, runs, s.runSubject(run, ">"), last.Seq)
}

// ExpireThread removes a thread's links through the given one.
func (s Runs) ExpireThread(ctx context.Context, name string, through Link) error {
	return s.purge(ctx, runs, s.prefix+"thread."+name, through.Seq)
}
