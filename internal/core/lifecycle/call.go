package lifecycle

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Lane is where a stored call waits, and so who acts on it.
type Lane string

// The lanes.
const (
	Ready   Lane = "ready"   // workers pull it
	Waiting Lane = "waiting" // the scheduler decides when it becomes ready
	Held    Lane = "held"    // it awaits approval
	Refused Lane = "refused" // it failed its checks when it was submitted
)

// Known reports false for a lane of a newer release.
func (l Lane) Known() bool { return l.Queued() || l == Held || l == Refused }

// Queued reports whether a call in the lane is on its way to a worker.
func (l Lane) Queued() bool { return l == Ready || l == Waiting }

// Scheduled reports whether a tool's calls may run only once the scheduler has released them.
func Scheduled(spec protocol.ToolSpec) bool {
	return spec.Serial != "" || spec.Session != "" || spec.ScopeConcurrency > 0 || spec.ScopeRate.Count > 0
}

// Call is what the rules need of a stored call.
type Call struct {
	Lane Lane
	// Queued is when it entered its lane, and Limit how long it has from then: its wait for approval, or its deadline.
	Queued time.Time
	Limit  time.Duration
	// Approved marks the ready copy of a held call.
	Approved bool
	// InFork says that a fork of an agent's run made the call.
	InFork bool
	// Refusal is why a call in the refused lane is there.
	Refusal *protocol.Error
	// Last is the last event in its log, or the zero Event.
	Last protocol.Event
}

// Due is when its time is up.
func (c Call) Due() time.Time { return c.Queued.Add(c.Limit) }

// Overdue is the error of a call whose time is up.
func (c Call) Overdue() *protocol.Error {
	if c.Lane == Held {
		return protocol.Errorf(protocol.KindDenied, "nobody approved it within %s", c.Limit)
	}
	message := "its deadline of " + c.Limit.String() + " passed"
	if c.Last.Type == protocol.EventParked {
		message += " with no callback"
	}
	return &protocol.Error{Kind: protocol.KindTimeout, Message: message, Cause: context.DeadlineExceeded}
}

// State is what an unfinished call is doing.
func (c Call) State() protocol.State {
	switch {
	case c.Last.UnderWay():
		return protocol.StateRunning
	case c.Last.Type == protocol.EventParked:
		return protocol.StateParked
	case c.Last.Type == protocol.EventFailed:
		return protocol.StateRetrying
	case c.Last.Type == "" && c.Lane == Held:
		return protocol.StateHeld
	}
	return protocol.StateQueued
}

// Understood reports false if a newer release has put the call in a state that this one does not know.
func (c Call) Understood() bool {
	switch c.Last.Type {
	case protocol.EventFinished:
		return true
	case "", protocol.EventApproved, protocol.EventStarted, protocol.EventCheckpoint, protocol.EventParked, protocol.EventFailed:
		return c.Lane.Known()
	}
	return false
}
