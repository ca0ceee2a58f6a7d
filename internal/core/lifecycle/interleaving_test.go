package lifecycle_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// world is one call, whose log takes only writes that know its length, as the broker's does.
type world struct {
	*rand.Rand
	t    *testing.T
	seed uint64
	spec protocol.ToolSpec
	call lifecycle.Call
	now  time.Time

	length         int
	result         *protocol.Error
	approved       bool
	tries, effects int
}

// actor returns its next move, or nil when it is done. Others may act between any two moves, or it may die.
type actor func() actor

func (w *world) write(length int, event protocol.Event) bool {
	if length != w.length {
		return false
	}
	if w.call.Last.Type == protocol.EventFinished {
		w.t.Fatalf("seed %d: %s was written after the result", w.seed, event.Type)
	}
	event.Time = w.now
	w.call.Last = event
	w.length++
	return true
}

// ask reads the log. The move that it returns acts on what may be stale by then.
func (w *world) ask(in lifecycle.Situation) actor {
	in.Now = w.now
	length, step := w.length, lifecycle.Next(w.call, in)
	return func() actor {
		switch step.Action {
		case lifecycle.Queue:
			if w.call.Lane == lifecycle.Held {
				w.call.Lane, w.call.Approved, w.call.Queued = lifecycle.Ready, true, w.now
			}
		case lifecycle.TakeOver:
			w.write(length, *step.Event)
		case lifecycle.Finish:
			if w.write(length, protocol.Event{Type: protocol.EventFinished}) {
				w.result = step.Error
			}
		case lifecycle.Run:
			if started := lifecycle.Started(w.call.Last.Try, &in.Worker.Spec); w.write(length, started) {
				return w.try(w.length, started.Try)
			}
		}
		return nil
	}
}

// try runs the tool. One that is cut short may have had its effect, and one that says NoEffect has not.
func (w *world) try(length, try int) actor {
	if w.spec.Approval && !w.approved {
		w.t.Fatalf("seed %d: it ran without approval", w.seed)
	}
	w.tries++
	err := []*protocol.Error{
		nil,
		{Kind: protocol.KindFailed},
		{Kind: protocol.KindTimeout},
		{Kind: protocol.KindUnavailable},
		{Kind: protocol.KindUnavailable, NoEffect: true},
		{Kind: protocol.KindRateLimited, NoEffect: true, RetryAfter: 5 * time.Second},
	}[w.IntN(6)]
	if err == nil || !err.NoEffect {
		w.effects++
	}
	return func() actor {
		if err != nil {
			if !w.write(length, lifecycle.Failed(try, w.spec.Effect, err)) {
				return nil
			}
			length++
		}
		return func() actor {
			switch {
			case length != w.length:
			case w.IntN(2) == 0: // a middleware that repeats anything, even a success
				return w.ask(lifecycle.Situation{Worker: &lifecycle.Worker{Spec: w.spec, Again: true}})
			case w.write(length, protocol.Event{Type: protocol.EventFinished}):
				if err != nil {
					w.result = lifecycle.Failed(try, w.spec.Effect, err).Error
				}
			}
			return nil
		}
	}
}

func (w *world) newActor() actor {
	switch n := w.IntN(20); {
	case n == 0:
		return w.ask(lifecycle.Situation{Stop: &protocol.Error{Kind: protocol.KindCancelled}})
	case n == 1:
		return w.ask(lifecycle.Situation{Unserved: lifecycle.Unserved{Since: epoch, Limit: 30 * time.Second}})
	case n < 6:
		return w.ask(lifecycle.Situation{})
	case w.call.Lane == lifecycle.Held && w.length == 0:
		w.approved = w.write(0, protocol.Event{Type: protocol.EventApproved})
	case w.call.Lane == lifecycle.Ready: // a worker that is taken for dead may only be frozen
		return w.ask(lifecycle.Situation{Worker: &lifecycle.Worker{Spec: w.spec, HolderGone: w.IntN(2) == 0}})
	}
	return nil
}

func (w *world) play() {
	var actors []actor
	for range 60 {
		w.now = w.now.Add(time.Duration(w.IntN(4)) * time.Second)
		switch i := w.IntN(len(actors) + 1); {
		case i == len(actors):
			actors = append(actors, w.newActor())
		case actors[i] == nil || w.IntN(10) == 0: // it is done, or dies
			actors = append(actors[:i], actors[i+1:]...)
		default:
			actors[i] = actors[i]()
		}
	}
	for range 2 { // a janitor alone must end it: one pass may only queue it
		w.now = w.now.Add(2 * w.call.Limit)
		w.ask(lifecycle.Situation{})()
	}
}

func TestThePromisesHoldInAnyInterleaving(t *testing.T) {
	endings := map[protocol.Kind]int{}
	for seed := range uint64(20_000) {
		w := &world{Rand: rand.New(rand.NewPCG(seed, 0)), t: t, seed: seed, now: epoch}
		w.spec = spec([]protocol.Effect{protocol.ReadOnly, protocol.Idempotent, protocol.SideEffects}[w.IntN(3)])
		w.spec.Approval = w.IntN(4) == 0
		w.call = lifecycle.Call{Lane: lifecycle.Ready, Queued: epoch, Limit: time.Minute}
		if w.spec.Approval && w.IntN(4) > 0 { // else it was queued before the tool needed approval
			w.call.Lane = lifecycle.Held
		}
		w.play()

		var ending protocol.Kind
		if w.result != nil {
			ending = w.result.Kind
		}
		endings[ending]++
		admitsAnEffect := ending == "" || ending == protocol.KindFailed || ending == protocol.KindOutcomeUnknown
		switch once := w.spec.Effect == protocol.SideEffects; {
		case w.call.Last.Type != protocol.EventFinished:
			t.Fatalf("seed %d: the call has no result", seed)
		case w.tries > w.spec.Retry.Attempts:
			t.Fatalf("seed %d: it was tried %d times", seed, w.tries)
		case once && w.effects > 1:
			t.Fatalf("seed %d: a side effect happened %d times", seed, w.effects)
		case once && w.effects == 1 && !admitsAnEffect:
			t.Fatalf("seed %d: %q hides a side effect", seed, ending)
		case !once && ending == protocol.KindOutcomeUnknown, ending == "" && w.effects == 0:
			t.Fatalf("seed %d: a %s call with %d effects ended as %q", seed, w.spec.Effect, w.effects, ending)
		}
	}
	if len(endings) != 8 {
		t.Errorf("the interleavings reach only the endings %v", endings)
	}
}
