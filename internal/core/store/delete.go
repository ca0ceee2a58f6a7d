package store

import (
	"cmp"
	"context"
)

// Remains reports whether a run has a receipt, or events, which an interrupted Delete leaves behind.
func (s Retention) Remains(ctx context.Context, run string) (bool, error) {
	if receipt, err := s.store.Receipts.Get(ctx, Page{Run: run}); receipt != nil || err != nil {
		return receipt != nil, err
	}
	_, err := s.get(ctx, events, query{Next: s.prefix + "event." + run + ".>", Seq: 1})
	return err == nil, unless(err, ErrNotFound)
}

// Delete removes a run, its receipt, and its calls through sequence lastCall, which must all be finished.
// Calls go before their events, and the run last, so that an interrupted delete can be repeated.
func (s Retention) Delete(ctx context.Context, run string, lastCall uint64) error {
	if err := s.purge(ctx, calls, s.filter(Selection{Run: run}), lastCall); err != nil {
		return err
	}
	for _, part := range []struct {
		stream  stream
		subject string
	}{{blobs, "blob."}, {events, "note."}, {events, "event."}, {runs, "run."}} {
		extent, err := s.state(ctx, part.stream, "")
		if err != nil {
			return err
		}
		if newest, err := s.store.Calls.Newest(ctx, Selection{Run: run}); err != nil || newest > lastCall {
			return cmp.Or(err, ErrLost) // the run has gained a call, whose events must stay
		}
		if err := s.purge(ctx, part.stream, s.prefix+part.subject+run+".>", extent.Last); err != nil {
			return err
		}
	}
	return nil
}
