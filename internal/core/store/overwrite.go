package store

import (
	"context"
	"errors"
	"iter"
)

// overwrite deletes one message and has the broker overwrite it, and reports whether it was still there.
// The broker writes the message's whole block file anew for this, with the stream locked.
func (s *link) overwrite(ctx context.Context, from stream, seq uint64) (bool, error) {
	err := s.api(ctx, "STREAM.MSG.DELETE."+s.name(from), map[string]any{"seq": seq}, &status{})
	if err != nil && ctx.Err() == nil { // the broker has several ways to say that it is gone
		if _, absent := s.get(ctx, from, query{Seq: seq}); errors.Is(absent, ErrNotFound) {
			return false, nil
		}
	}
	return err == nil, err
}

// matching yields the messages that match filter, the oldest first, through a sequence. It stops at the last
// match, which the broker finds in its index: a search past it would read the rest of the stream.
func (s *link) matching(ctx context.Context, from stream, filter string, through uint64) iter.Seq2[message, error] {
	return func(yield func(message, error) bool) {
		switch newest, err := s.get(ctx, from, query{Last: filter}); {
		case err == nil:
			s.forward(ctx, from, filter, Span{To: min(newest.Seq, through) + 1})(yield)
		case !errors.Is(err, ErrNotFound):
			yield(message{}, err)
		}
	}
}

// overwriteAll overwrites the matching messages that pick accepts, or all of them if it is nil, and counts them.
func (s *link) overwriteAll(ctx context.Context, from stream, filter string, through uint64, pick func(message) bool) (n int, _ error) {
	for msg, err := range s.matching(ctx, from, filter, through) {
		found := false
		if err == nil && (pick == nil || pick(msg)) {
			found, err = s.overwrite(ctx, from, msg.Seq)
		}
		if err != nil {
			return n, err
		}
		if found {
			n++
		}
	}
	return n, nil
}

// RotateHeartbeats makes the broker start a new file for heartbeats, by filling the present one. Heartbeats name
// sessions and runs, and one that has been replaced can no longer be overwritten. The broker deletes the old file
// once HeartbeatsFrom is past the returned sequence, which takes a lease.
func (s Erasure) RotateHeartbeats(ctx context.Context) (uint64, error) {
	const largestFile = 8 << 20
	subject, filler := s.prefix+"driver.~filler", make([]byte, min(32<<10, s.chunkBytes()))
	for written := 0; written <= largestFile; written += len(filler) {
		if err := s.put(ctx, subject, filler); err != nil {
			return 0, err
		}
	}
	if err := s.putValue(ctx, "driver.~filler", &workerRecord{Format: NewestFormat}); err != nil {
		return 0, err
	}
	state, err := s.state(ctx, workers, "")
	return state.Last, err
}

// HeartbeatsFrom returns the sequence of the oldest heartbeat, or of the next if there is none.
func (s Erasure) HeartbeatsFrom(ctx context.Context) (uint64, error) {
	state, err := s.state(ctx, workers, "")
	return state.First, err
}
