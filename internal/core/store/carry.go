package store

import (
	"context"
	"errors"
	"fmt"
)

// ErrFormat is for what a pool's format has no place for.
var ErrFormat = errors.New("the pool has format 1: upgrade it")

// Carry stores an unfinished call's log again at the tail, so that the earlier events can be trimmed.
// It is one event, which repeats the last and encloses them all: copied one by one, an old failed
// could end up last, and invite another try.
func (s Events) Carry(ctx context.Context, c *Call) error {
	for {
		last, err := s.Last(ctx, c)
		switch {
		case err != nil || last.Finished() || last.Type == "":
			return err
		case !c.After(last).Understood():
			return fmt.Errorf("call %s is in a state that is not understood: %w", c.Key, ErrNewer)
		case s.Known().Format < 2: // a worker of the first release would take the lost write for the call's end
			return ErrFormat
		}
		carried := last.outline().(*Event)
		if carried.Log, err = s.stored(ctx, c, s.eventSubject(c.Key)); err != nil {
			return err
		}
		carried.header, carried.Carried = header{Version: s.Known().Format}, true
		data, err := s.pack(ctx, "blob."+string(c.Key), carried, carried.outline)
		if err == nil {
			_, err = s.swap(ctx, events, last.Seq, s.eventSubject(c.Key), data)
		}
		if !errors.Is(err, ErrLost) {
			return err
		}
		s.askForPause(c, last)
	}
}

// appendAfter stores e if last is still the log's last event, or has only been carried since.
func (s Events) appendAfter(ctx context.Context, c *Call, last, e *Event) (seq uint64, err error) {
	var data []byte
	for after := last; ; {
		if prev := prevFor(e.Type, after); data == nil || prev != e.Prev {
			e.Prev = prev
			if data, err = s.packEvent(ctx, c, e); err != nil {
				return 0, err
			}
		}
		seq, err := s.swap(ctx, events, after.Seq, s.eventSubject(c.Key), data)
		if !errors.Is(err, ErrLost) || after.Seq == 0 && e.Finished() { // which is never carried
			return seq, err
		}
		switch winner, err := s.Last(ctx, c); {
		case err != nil:
			return 0, err
		case winner.Token == e.Token: // its reply was lost
			e.Carried = winner.Carried
			return winner.Seq, nil
		case winner.Carried && winner.Token == last.Token:
			after = winner
		case e.Worker == "": // it comes from outside, and will be tried again
			s.askForPause(c, winner)
			return 0, ErrLost
		default:
			return 0, ErrLost
		}
	}
}
