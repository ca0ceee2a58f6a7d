package store

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// stored returns the outlines of c's events on a subject, as they were before any was carried.
// Of its checkpoints, which may be many thousands, it reads only a few, and returns the last.
func (s Events) stored(ctx context.Context, c *Call, subject string) (log []*Event, _ error) {
	for e, err := range seqs.Map(s.scan(ctx, events, subject, 0), decodeEvent) {
		switch {
		case err != nil:
			return nil, err
		case e.Nonce != c.Nonce:
		case e.Carried:
			if err := s.unpack(ctx, e); err != nil {
				return nil, err
			}
			log = e.Log
		case e.Type == protocol.EventCheckpoint:
			log, err = s.readBackwards(ctx, c, log, e.Seq)
			return withLastCheckpoint(log), err
		default:
			log = append(log, e)
		}
	}
	return withLastCheckpoint(log), nil
}

// readBackwards completes a log that has been read up to sequence from, by following Prev from its last event.
func (s Events) readBackwards(ctx context.Context, c *Call, log []*Event, from uint64) ([]*Event, error) {
	var rest []*Event
	for next := (query{Last: s.eventSubject(c.Key)}); ; {
		msg, err := s.get(ctx, events, next)
		if errors.Is(err, ErrNotFound) { // trimmed meanwhile
			break
		}
		if err != nil {
			return nil, err
		}
		e, err := decodeEvent(msg)
		if err != nil || e.Nonce != c.Nonce {
			return log, err
		}
		if e.Carried {
			if err := s.unpack(ctx, e); err != nil {
				return nil, err
			}
			log = e.Log
			break
		}
		rest = append(rest, e)
		if e.Prev < from {
			break
		}
		next = query{Seq: e.Prev}
	}
	slices.Reverse(rest)
	return append(log, rest...), nil
}

// prevFor returns the Prev of an event of the given type that follows last.
func prevFor(next protocol.EventType, last *Event) uint64 {
	switch checkpoint := next == protocol.EventCheckpoint; {
	case checkpoint && last.Type == protocol.EventCheckpoint && !last.Carried:
		return last.Prev
	case checkpoint || last.Prev != 0:
		return last.Seq
	}
	return 0
}

// withLastCheckpoint drops a log's other checkpoint events, and the copies of a checkpoint in all but its last event.
func withLastCheckpoint(log []*Event) []*Event {
	found := false
	for i, e := range slices.Backward(log) {
		switch {
		case e.Type == protocol.EventCheckpoint && found:
			log[i] = nil
		case e.Type == protocol.EventCheckpoint:
			found = true
		case i < len(log)-1:
			e.Checkpoint = nil
		}
	}
	return slices.DeleteFunc(log, func(e *Event) bool { return e == nil })
}
