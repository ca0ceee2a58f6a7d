package store

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// grade orders answers by how much of a success they are.
type grade int

const (
	gradeFailed grade = iota
	gradeMisfit       // the work was done, but its answer does not fit the tool's output schema
	gradeOK
)

func gradeOf(r *protocol.Result) grade {
	switch {
	case r == nil:
	case r.Status == protocol.StatusOK:
		return gradeOK
	case r.Error != nil && r.Error.Kind == protocol.KindBadOutput:
		return gradeMisfit
	}
	return gradeFailed
}

// NoteCallback is Note for a callback that gives no result to the call whose last event this is.
// It reports false for a repeat, which is any answer no better than one that its token has given.
func (s Events) NoteCallback(ctx context.Context, c *Call, last *Event, late protocol.Event) (noted bool, err error) {
	repeats := func(earlier *Event) bool {
		return earlier.CalledBack == late.CalledBack && gradeOf(earlier.Result) >= gradeOf(late.Result)
	}
	if repeats(last) {
		return false, nil
	}
	subject, e := s.prefix+"note."+string(c.Key), &Event{Event: late}
	e.Type, e.Nonce = protocol.EventLate, c.Nonce
	for {
		newest, err := s.get(ctx, events, query{Last: subject})
		if unless(err, ErrNotFound) != nil {
			return false, err
		}
		notes, err := s.stored(ctx, c, subject)
		if err != nil || slices.ContainsFunc(notes, repeats) {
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
