package janitor

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// stretchCalls is how many calls are trimmed in one step. It bounds the memory, the time for which a
// purge blocks its stream, and the work that is lost when a short-lived janitor stops.
const stretchCalls = 20_000

// stretch is what a run of events says of their calls.
type stretch struct {
	// through and until are the sequence and time of its last message. They are zero if it has none.
	through uint64
	until   time.Time
	// finished has the result of each call that got one, and open the events of each other call.
	finished map[protocol.Key]store.EventMark
	open     map[protocol.Key][]uint64
	// superseded has the finished calls' other events.
	superseded map[protocol.Key][]uint64
	// cancelled has the runs whose cancellations lie in it.
	cancelled []string
	// notes has its calls' notes, in order.
	notes []store.EventMark
}

// read reads from sequence seq on, for as long as the events are within bounds, and at most to the given number of results.
func (p *pass) read(ctx context.Context, seq uint64, results int, within func(store.EventMark) bool) (*stretch, error) {
	s := &stretch{finished: map[protocol.Key]store.EventMark{}, open: map[protocol.Key][]uint64{}, superseded: map[protocol.Key][]uint64{}}
	for e, err := range p.store.Retention.Events(ctx, seq) {
		if err != nil || !within(e) {
			return s, err
		}
		s.through, s.until = e.Seq, e.Time
		switch {
		case e.Finished:
			s.finished[e.Key], s.superseded[e.Key] = e, s.open[e.Key]
			delete(s.open, e.Key)
		case e.Key != "":
			s.open[e.Key] = append(s.open[e.Key], e.Seq)
		case e.Cancels != "":
			s.cancelled = append(s.cancelled, e.Cancels)
		case e.NoteOf != "":
			s.notes = append(s.notes, e)
		}
		if len(s.finished) == results {
			break
		}
	}
	return s, nil
}

// gain is about how many calls' worth a cut of the stretch frees. A long job's old checkpoints count too, as its carried log drops them.
func (s *stretch) gain() int {
	const usualLog = 16
	calls := len(s.finished)
	for _, events := range s.open {
		calls += len(events) / usualLog
	}
	return calls
}

func (s *stretch) has(key protocol.Key) bool {
	_, finished := s.finished[key]
	return finished
}

func olderThan(t time.Time) func(store.EventMark) bool {
	return func(e store.EventMark) bool { return !e.Time.After(t) }
}

func through(seq uint64) func(store.EventMark) bool {
	return func(e store.EventMark) bool { return e.Seq <= seq }
}
