package store

import (
	"context"
	"errors"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// ErrCancelled ends the calls of a run or a batch that is cancelled.
var ErrCancelled = protocol.Errorf(protocol.KindCancelled, "its run was cancelled")

// allWorkers takes the place of a worker's id in a subject. No id looks like it.
const allWorkers = "_all"

// Cancellation says that no call of a run or a batch may begin any more.
type Cancellation struct {
	header
	Run string `json:"run"`
	// Through is the sequence of the run's newest call at the time, or zero if it had none. Later
	// calls are cancelled too for as long as one of those, or their receipt, is stored: after that, the id is free again.
	Through uint64 `json:"through,omitempty"`
}

// The subject lies among the run's notes, so that it is trimmed and deleted with them.
func (s *link) cancellationSubject(run string) string {
	return s.prefix + "note." + run + ".cancelled"
}

// Add stores a cancellation, and then tells the workers and whoever is submitting the batch.
// Anyone who starts listening too late to hear it will find it stored. It ends no call itself.
func (s Cancels) Add(ctx context.Context, c Cancellation) error {
	data, err := encode(&c)
	if err != nil {
		return err
	}
	if err := s.put(ctx, s.cancellationSubject(c.Run), data); err != nil {
		return err
	}
	s.tell(protocol.NewKey(c.Run, 0, 0), &News{BatchCancelled: true})
	return s.conn.Publish(s.prefix+"stop."+allWorkers, data)
}

// Get returns a run's cancellation, or nil if none holds.
func (s Cancels) Get(ctx context.Context, run string) (*Cancellation, error) {
	c := &Cancellation{Run: run}
	msg, err := s.get(ctx, events, query{Last: s.cancellationSubject(run)})
	stored := err == nil
	if stored {
		if err = decode(msg.Data, c); err == nil && c.Through > 0 {
			err = s.findThrough(ctx, run, c.Through)
		}
	}
	if errors.Is(err, ErrNotFound) && len(s.Known().Upkeep.Receipts) > 0 { // the record, or its calls, may have been trimmed early
		var receipt *Receipt
		if receipt, err = s.store.Receipts.Get(ctx, Page{Run: run}); receipt == nil || !stored && !receipt.Cancelled {
			return nil, err
		}
	}
	if err != nil {
		return nil, unless(err, ErrNotFound)
	}
	return c, nil
}

// findThrough returns ErrNotFound unless a run has a call at or before a sequence.
func (s Cancels) findThrough(ctx context.Context, run string, seq uint64) error {
	msg, err := s.get(ctx, calls, query{Seq: seq})
	if errors.Is(err, ErrNotFound) {
		msg, err = s.get(ctx, calls, query{Next: s.filter(Selection{Run: run}), Seq: 1})
	}
	if err == nil && msg.Seq > seq {
		return ErrNotFound
	}
	return err
}

// Watch calls hear, which must not block, for each cancellation until stop is called.
func (s Cancels) Watch(hear func(*Cancellation)) (stop func(), err error) {
	return s.listen(s.prefix+"stop."+allWorkers, func(msg *nats.Msg) {
		if c := new(Cancellation); decode(msg.Data, c) == nil {
			hear(c)
		}
	})
}
