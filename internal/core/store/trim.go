package store

import (
	"bytes"
	"context"
	"iter"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// removeAtOnce bounds the deletes and purges in flight.
const removeAtOnce = 128

// EventMark is as much of an event as a trim needs. It costs far less to read.
type EventMark struct {
	Seq  uint64
	Time time.Time
	// Key is empty for a note.
	Key      protocol.Key
	Finished bool
	Bytes    int
	// Cancels is the run that a note cancels, if it does.
	Cancels string
	// NoteOf is the call that any other note is about.
	NoteOf protocol.Key
	// MaybeUnknown is set for each result of outcome_unknown, and for a few others.
	MaybeUnknown bool
}

// CallMark is the same for a call.
type CallMark struct {
	Seq  uint64
	Time time.Time
	Key  protocol.Key

	lane Selection
	data []byte
}

// Chosen reports whether the call's caller may have chosen its id. A call of format 1 does not say.
func (m CallMark) Chosen() bool {
	return gjson.GetBytes(m.data, "v").Int() == 1 || gjson.GetBytes(m.data, "chosen").Bool()
}

// Scope returns the call's scope.
func (m CallMark) Scope() string { return gjson.GetBytes(m.data, "scope").Str }

// Events yields every event and note from sequence seq on.
func (s Retention) Events(ctx context.Context, seq uint64) iter.Seq2[EventMark, error] {
	prefix := s.eventSubject("")
	return seqs.Map(s.bulk(ctx, events, s.prefix+">", seq), func(msg message) (EventMark, error) {
		mark := EventMark{Seq: msg.Seq, Time: msg.Time, Bytes: len(msg.Data)}
		if key, isEvent := strings.CutPrefix(msg.Subject, prefix); isEvent {
			mark.Key = protocol.Key(key)
			mark.Finished = gjson.GetBytes(msg.Data, "type").Str == string(protocol.EventFinished) && gjson.GetBytes(msg.Data, "v").Int() <= NewestFormat
			mark.MaybeUnknown = mark.Finished && bytes.Contains(msg.Data, []byte(protocol.KindOutcomeUnknown))
		} else if note, cancels := strings.CutSuffix(msg.Subject, ".cancelled"); cancels {
			mark.Cancels = strings.TrimPrefix(note, s.prefix+"note.")
		} else if key, err := protocol.ParseKey(strings.TrimPrefix(msg.Subject, s.noteSubject(""))); err == nil {
			mark.NoteOf = key
		}
		return mark, nil
	})
}

// Calls yields every call, in any lane.
func (s Retention) Calls(ctx context.Context) iter.Seq2[CallMark, error] {
	return seqs.Map(s.bulk(ctx, calls, s.prefix+"call.>", 0), func(msg message) (CallMark, error) {
		lane, rest, _ := strings.Cut(msg.Subject[len(s.prefix)+len("call."):], ".")
		tool, key, _ := strings.Cut(rest, ".")
		return CallMark{Seq: msg.Seq, Time: msg.Time, Key: protocol.Key(key), lane: Selection{Lane: lifecycle.Lane(lane), Tool: tool}, data: msg.Data}, nil
	})
}

// Removal says which calls to remove. It must be told of every call, in order, from the first that is stored.
type Removal struct {
	// Calls counts those to remove.
	Calls int

	// The cheapest way is a purge of the stream's front, then one of a tool's, and then a delete.
	front   uint64
	fronts  map[Selection]uint64
	blocked map[Selection]bool
	singles []uint64
}

// Add takes the next call.
func (r *Removal) Add(m CallMark, remove bool) {
	switch {
	case !remove && r.blocked == nil:
		r.blocked, r.fronts = map[Selection]bool{m.lane: true}, map[Selection]uint64{}
	case !remove:
		r.blocked[m.lane] = true
	case r.blocked == nil:
		r.front = m.Seq
	case !r.blocked[m.lane]:
		r.fronts[m.lane] = m.Seq
	default:
		r.singles = append(r.singles, m.Seq)
	}
	if remove {
		r.Calls++
	}
}

// RemoveCalls leaves the other calls where they are, so that each keeps its place in its queue, and a
// running one still counts against its tool's limit.
func (s Retention) RemoveCalls(ctx context.Context, r *Removal) error {
	if err := s.purge(ctx, calls, "", r.front); err != nil {
		return err
	}
	for lane, through := range r.fronts {
		if err := s.purge(ctx, calls, s.filter(lane), through); err != nil {
			return err
		}
	}
	return s.removeEach(ctx, calls, r.singles)
}

// RemoveCall removes every copy of one call, wherever it is.
func (s Retention) RemoveCall(ctx context.Context, c *Call) error {
	return s.purge(ctx, calls, s.anyCall(c.Key), c.Seq)
}

// RemoveEvents removes the events and notes through a sequence. No call may depend on one, as a call
// without its events would run again. It then removes the blobs, up to a time, whose calls are gone.
func (s Retention) RemoveEvents(ctx context.Context, through uint64, blobsThrough time.Time) error {
	if err := s.purge(ctx, events, "", through); err != nil {
		return err
	}
	return s.purgeBlobs(ctx, blobsThrough)
}

// DeleteEvents removes single events.
func (s Retention) DeleteEvents(ctx context.Context, sequences []uint64) error {
	return s.removeEach(ctx, events, sequences)
}

func (s *link) removeEach(ctx context.Context, from stream, sequences []uint64) error {
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(removeAtOnce)
	for _, seq := range sequences {
		group.Go(func() error { return s.remove(ctx, from, seq) })
	}
	return group.Wait()
}

// remove deletes one message, unless it is gone already.
func (s *link) remove(ctx context.Context, from stream, seq uint64) error {
	err := s.api(ctx, "STREAM.MSG.DELETE."+s.name(from), map[string]any{"seq": seq, "no_erase": true}, &status{})
	if err != nil && ctx.Err() == nil { // the broker has several ways to say that it is gone
		if _, absent := s.get(ctx, from, query{Seq: seq}); unless(absent, ErrNotFound) == nil && absent != nil {
			return nil
		}
	}
	return err
}
