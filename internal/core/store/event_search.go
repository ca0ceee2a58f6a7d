package store

import (
	"cmp"
	"context"
	"iter"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Log returns a call's log, with only the last of its checkpoints, and then its notes.
func (s Events) Log(ctx context.Context, c *Call) ([]protocol.Event, error) {
	var life []protocol.Event
	for _, subject := range []string{s.eventSubject(c.Key), s.noteSubject(c.Key)} {
		log, err := s.stored(ctx, c, subject)
		if err != nil {
			return nil, err
		}
		for _, e := range log {
			if err := s.Load(ctx, e); err != nil {
				return nil, err
			}
			if e.Type != protocol.EventCheckpoint {
				e.Checkpoint = nil
			}
			life = append(life, e.Event)
		}
	}
	return life, nil
}

// Began returns when the first try began of a call whose last event this is. With no try, that is now.
func (s Events) Began(ctx context.Context, c *Call, last *Event) (time.Time, error) {
	switch {
	case last.Try == 0:
		return s.Now(), nil
	case last.Try == 1 && last.Type == protocol.EventStarted:
		return last.Time, nil
	}
	log, err := s.stored(ctx, c, s.eventSubject(c.Key))
	for _, e := range log {
		if e.Try > 0 {
			return e.Time, nil
		}
	}
	return last.Time, err
}

// KeyedEvent is an event with the key of its call.
type KeyedEvent struct {
	*Event
	Key protocol.Key
}

// Range yields the events in a span, those of one run if it is given. A message that is no event is passed over.
func (s Events) Range(ctx context.Context, run string, span Span) iter.Seq2[KeyedEvent, error] {
	prefix := s.eventSubject("")
	return seqs.Map(s.fewOrMany(ctx, events, prefix+cmp.Or(run, "*")+".>", span), func(msg message) (KeyedEvent, error) {
		e, err := decodeEvent(msg)
		return KeyedEvent{Event: e, Key: protocol.Key(strings.TrimPrefix(msg.Subject, prefix))}, err
	}, ErrDamaged)
}
