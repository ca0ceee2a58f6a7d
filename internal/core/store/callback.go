package store

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// NoteCallback is Note for a callback that gives no result. Each token gets one note: it reports false for a repeat.
func (s Events) NoteCallback(ctx context.Context, c *Call, late protocol.Event) (noted bool, err error) {
	subject, e := s.prefix+"note."+string(c.Key), &Event{Event: late}
	e.Type, e.Nonce = protocol.EventLate, c.Nonce
	for {
		newest, err := s.get(ctx, events, query{Last: subject})
		if unless(err, ErrNotFound) != nil {
			return false, err
		}
		notes, err := s.stored(ctx, c, subject)
		if err != nil || slices.ContainsFunc(notes, func(note *Event) bool { return note.CalledBack == late.CalledBack }) {
			return false, err
		}
		data, err := s.pack(ctx, "blob."+string(c.Key), e, e.outline)
		if err == nil {
			_, err = s.swap(ctx, events, newest.Seq, subject, data)
		}
		if !errors.Is(err, ErrLost) {
			return err == nil, err
		}
	}
}
