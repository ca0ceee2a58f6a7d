// Package lifecycle decides what happens next to a call: whether another try may run, when it waits,
// and with what error it ends. It does no I/O and reads no clock.
//
// Workers, waiting callers and the janitor each read a call's last event, ask Next, and carry out the
// answer with one write that succeeds only if that event is still the last.
package lifecycle

import (
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Action is what is to be done with a call.
type Action string

// The actions.
const (
	Done          Action = "done"           // nothing: it has its result
	Run           Action = "run"            // write Started, and then make a try
	Wait          Action = "wait"           // nothing yet
	Queue         Action = "queue"          // store the approved call again, as ready
	TakeOver      Action = "take over"      // write failed for a try whose worker is gone, and ask again
	Finish        Action = "finish"         // make no further try, and write finished
	NotUnderstood Action = "not understood" // leave it to a newer release
)

// Step is the answer of Next.
type Step struct {
	Action Action
	// Until is when a Wait ends by itself. It is zero for a wait on another worker's try.
	Until time.Time
	// Event is what TakeOver writes.
	Event *protocol.Event
	// Error is what Finish ends the call with. It is nil if the asker's own last try succeeded.
	Error *protocol.Error
}

// Situation is what the asker knows besides the call.
type Situation struct {
	Now time.Time
	// Stop, if set, is why the call is no longer wanted, such as a cancel.
	Stop *protocol.Error
	// Unserved is zero while the call's tool has a worker.
	Unserved Unserved
	// Worker is set if the asker has been delivered the call, and could run it.
	Worker *Worker
}

// Unserved is the wait of a tool that no worker serves.
type Unserved struct {
	Since time.Time
	// Limit is how long each call may wait so.
	Limit time.Duration
	// Why is the reason of a worker that has the tool but cannot run it, if there is one.
	Why string
}

// Worker is what a worker knows.
type Worker struct {
	// Spec is the tool as this worker has it.
	Spec protocol.ToolSpec
	// HolderGone says that the worker which wrote the last event is dead.
	HolderGone bool
	// Again says that the last try was this worker's own, has returned, and that its middleware wants
	// another. The middleware then decides which errors are worth a try, and the waits, but not what is safe.
	Again bool
}

// Next says what happens next to a call.
func Next(c Call, in Situation) Step {
	switch last, w := &c.Last, in.Worker; {
	case last.Type == protocol.EventFinished:
		return Step{Action: Done}
	case !c.Understood():
		return Step{Action: NotUnderstood}
	case w != nil && w.Again && !mayRepeat(last, &w.Spec):
		return Step{Action: Finish, Error: last.Error}
	case w != nil && !w.Again && last.UnderWay():
		return whileStarted(*last, w)
	case in.Stop != nil:
		return finish(last, in.Stop)
	case c.Lane == Held && last.Type != "":
		return Step{Action: Queue}
	case c.Refusal != nil:
		return finish(last, c.Refusal)
	case in.Now.After(c.Due()):
		return finish(last, c.Overdue())
	case !c.Lane.Queued(), last.Type == protocol.EventParked:
		return Step{Action: Wait, Until: c.Due()}
	case w != nil:
		return nextTry(&c, w, in.Now)
	}
	return awaitWorker(&c, in)
}

func finish(last *protocol.Event, cause *protocol.Error) Step {
	return Step{Action: Finish, Error: Verdict(*last, cause)}
}

// HasTriesLeft reports whether a call's tries so far allow another worker to make one. A worker that must
// leave such a call hands it back, and gives it no result.
func HasTriesLeft(last protocol.Event, spec protocol.ToolSpec) bool {
	if last.Type == protocol.EventFailed {
		return last.Repeatable && spec.Retries(last.Try-last.Drained, last.Error)
	}
	return !last.UnderWay() && last.Type != protocol.EventParked
}

// mayRepeat is asked after the worker's own try. If last still has it under way, that try succeeded.
func mayRepeat(last *protocol.Event, spec *protocol.ToolSpec) bool {
	return last.Try-last.Drained < spec.Retry.Attempts && (last.Repeatable || last.UnderWay() && spec.Effect.Repeatable())
}

func whileStarted(started protocol.Event, w *Worker) Step {
	if !w.HolderGone {
		return Step{Action: Wait}
	}
	return Step{Action: TakeOver, Event: new(lostTry(started, w.Spec))}
}

// MayTakeOverEarly reports whether little is lost if a try is taken from a worker that turns out to be alive.
// Another try must follow, so that the mistake cannot end the call, and the tool must promise no order among its calls.
func MayTakeOverEarly(started protocol.Event, spec protocol.ToolSpec) bool {
	if !started.UnderWay() || spec.Serial != "" || spec.Session != "" {
		return false
	}
	failed := lostTry(started, spec)
	failed.Drained = started.Drained
	return HasTriesLeft(failed, spec)
}

// lostTry returns the event for a try whose worker is gone. It goes by the stricter of the effect that was recorded and the spec's.
func lostTry(started protocol.Event, spec protocol.ToolSpec) protocol.Event {
	effect := spec.Effect
	if !started.Effect.Repeatable() {
		effect = protocol.SideEffects
	}
	lost := protocol.Errorf(protocol.KindUnavailable, "its worker %s was lost during the try", started.Worker)
	return Failed(started.Try, effect, lost)
}

// nextTry is for a ready call that nobody is running.
func nextTry(c *Call, w *Worker, now time.Time) Step {
	last := &c.Last
	if last.Type == protocol.EventFailed && !w.Again {
		earliest := last.Time.Add(last.Error.RetryAfter)
		switch {
		case !HasTriesLeft(*last, w.Spec), earliest.After(c.Due()):
			return Step{Action: Finish, Error: last.Error}
		case last.Error.RetryAfter > 0 && earliest.After(now):
			return Step{Action: Wait, Until: earliest}
		}
	}
	if NeedsApproval(w.Spec, c.InFork) && !c.Approved {
		return finish(last, protocol.Errorf(protocol.KindDenied, "it needs approval, and was queued before it did: call it again"))
	}
	return Step{Action: Run}
}

// Started returns the event that claims a try, after so many earlier ones.
func Started(earlier int, spec *protocol.ToolSpec) protocol.Event {
	return protocol.Event{Type: protocol.EventStarted, Try: earlier + 1, Effect: spec.Effect, Version: spec.Version}
}

// NeedsApproval reports whether a call must be approved before it runs. A fork may only read unasked.
func NeedsApproval(spec protocol.ToolSpec, inFork bool) bool {
	return spec.Approval || inFork && spec.Effect != protocol.ReadOnly
}

// awaitWorker is for whoever cannot run a queued call. Each call gets the whole of the limit.
func awaitWorker(c *Call, in Situation) Step {
	u := in.Unserved
	if u.Since.IsZero() {
		return Step{Action: Wait, Until: c.Due()}
	}
	until := slices.MaxFunc([]time.Time{u.Since, c.Queued}, time.Time.Compare).Add(u.Limit)
	switch {
	case in.Now.Before(until):
		return Step{Action: Wait, Until: slices.MinFunc([]time.Time{until, c.Due()}, time.Time.Compare)}
	case u.Why != "":
		return finish(&c.Last, protocol.Errorf(protocol.KindUnavailable, "no worker has been able to run it for %s: %s", u.Limit, u.Why))
	}
	return finish(&c.Last, protocol.Errorf(protocol.KindUnavailable, "no worker has served it for %s", u.Limit))
}
