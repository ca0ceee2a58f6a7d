package store

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func (s *link) noteSubject(key protocol.Key) string { return s.prefix + "note." + string(key) }

// Unknown reports whether the event is a stored result of outcome_unknown.
func (e *Event) Unknown() bool {
	return e.Seq != 0 && e.Finished() && e.Result.Error != nil && e.Result.Error.Kind == protocol.KindOutcomeUnknown
}

// Finding is what a call's notes say of whether it took effect, though it failed.
type Finding struct {
	// Resolution is the newest, or nil. LateSuccess says that a late answer was a success, even one that did not fit its schema.
	Resolution  *Event
	LateSuccess bool

	// last is the sequence of the subject's last note, whichever call that belongs to.
	last uint64
}

// Happened is nil while nobody knows. The tool's own word outweighs a resolution.
func (f Finding) Happened() *bool {
	switch {
	case f.LateSuccess:
		return new(true)
	case f.Resolution != nil:
		return f.Resolution.Happened
	}
	return nil
}

// Finding reads the notes of a call whose last event this is. Unless the call has failed, it reads nothing.
func (s Events) Finding(ctx context.Context, c *Call, last *Event) (found Finding, _ error) {
	if last.Seq == 0 || !last.Finished() || last.Result.Error == nil {
		return found, nil
	}
	// The broker finds a subject's last message in its index. A search past it would read the rest of the stream.
	newest, err := s.get(ctx, events, query{Last: s.noteSubject(c.Key)})
	if err != nil {
		return found, unless(err, ErrNotFound)
	}
	found.last = newest.Seq
	for e, err := range seqs.Map(s.forward(ctx, events, s.noteSubject(c.Key), Span{To: newest.Seq + 1}), decodeEvent, ErrDamaged) {
		switch {
		case err != nil:
			return Finding{}, err
		case e.Nonce != c.Nonce:
		case e.Type == protocol.EventResolved:
			found.Resolution = e
		case e.Type == protocol.EventLate && gradeOf(e.Result) > gradeFailed:
			found.LateSuccess = true
		}
	}
	return found, nil
}

// hasNotes reports whether any call of a run has a note.
func (s Events) hasNotes(ctx context.Context, run string) (bool, error) {
	_, err := s.get(ctx, events, query{Last: s.noteSubject(protocol.Key(run + ".*.*"))})
	return err == nil, unless(err, ErrNotFound)
}

// Resolve adds a resolution to a finished call's notes, unless another note came since found was read: that is ErrLost.
func (s Events) Resolve(ctx context.Context, c *Call, found Finding, resolution protocol.Event) error {
	if s.Known().Format < 2 { // the first release would still replay a call that happened
		return fmt.Errorf("a call cannot be resolved, as %w", ErrFormat)
	}
	e := &Event{header: header{Version: s.Known().Format}, Event: resolution}
	e.Type, e.Nonce, e.Token = protocol.EventResolved, c.Nonce, protocol.NewID()
	data, err := s.pack(ctx, "blob."+string(c.Key), e, e.outline)
	if err == nil {
		_, err = s.swap(ctx, events, found.last, s.noteSubject(c.Key), data)
	}
	return err
}

// RemoveNotes removes the notes, from sequence seq on, of the calls that are gone.
func (s Retention) RemoveNotes(ctx context.Context, seq uint64, gone func(protocol.Key) bool) error {
	filter := s.noteSubject("*.*.*")
	newest, err := s.get(ctx, events, query{Last: filter})
	if errors.Is(err, ErrNotFound) {
		return nil
	}
	if err != nil {
		return err
	}
	var notes []uint64
	for msg, err := range s.forward(ctx, events, filter, Span{seq, newest.Seq + 1}) {
		if err != nil {
			return err
		}
		if gone(protocol.Key(strings.TrimPrefix(msg.Subject, s.noteSubject("")))) {
			notes = append(notes, msg.Seq)
		}
	}
	return s.removeEach(ctx, events, notes)
}
