package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

// strikeScheduler kills or freezes the lease's holder, as soon as that is a worker which no other fault has.
func (f *fleet) strikeScheduler(s *Strike, lasts time.Duration) {
	var holder *member
	f.until("a worker is the scheduler", func(context.Context) error {
		id := f.leaseHolder()
		for _, m := range f.workers {
			if !m.busy.TryLock() {
				continue
			}
			if m.id == id {
				holder = m
				return nil
			}
			m.busy.Unlock()
		}
		return errors.New("the lease is held by " + id)
	})
	if holder == nil {
		return
	}
	defer holder.busy.Unlock()
	s.Worker, s.From = holder.id, time.Now()
	if s.Kind == KillScheduler {
		holder.kill(lasts / 4)
	} else {
		holder.freeze(lasts)
	}
}

// leaseHolder returns the id in the scheduler's lease, or "".
func (f *fleet) leaseHolder() string {
	var stored struct {
		Holder string `json:"holder"`
	}
	f.until("the scheduler's lease is read", func(ctx context.Context) error {
		stream, err := f.ledStream(ctx, workersStream)
		if err != nil {
			return err
		}
		msg, err := stream.GetLastMsgForSubject(ctx, leaseSubject)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return err
		}
		return json.Unmarshal(msg.Data, &stored)
	})
	return stored.Holder
}

// replacesScheduler reports whether a fault, whatever its target, may have a scheduler start again from the streams.
func replacesScheduler(kind Kind) bool {
	return slices.Contains([]Kind{KillScheduler, FreezeScheduler, Deploy, KillLeader}, kind)
}

// lull holds back new batches and faults until every call has been answered, or none has been for a long time.
// A new scheduler finds the calls that the last one had lost, so they would go unnoticed without a lull before it.
func (f *fleet) lull() {
	if !f.scheduled {
		return
	}
	open, moved := 0, time.Now()
	for over := false; !over && f.ctx.Err() == nil; f.sleep(usualCall) {
		f.journal.change(func(r *Record) {
			if now := r.unanswered(); now != open {
				open, moved = now, time.Now()
			}
			if over = open == 0 || time.Since(moved) > patience/2; over {
				r.Lulls = append(r.Lulls, time.Now())
			}
		})
	}
}

func (r Record) unanswered() (count int) {
	for _, h := range r.Calls {
		if !h.Given.IsZero() && !h.answered() {
			count++
		}
	}
	return count
}
