// Package chaos runs a fleet of real processes through a seeded schedule of faults, and checks the
// pool's promises against a ledger that the tools keep outside it.
//
// Run gathers a Record, and Check judges it. docs/chaos.md describes the faults and the rules.
package chaos

import (
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Record is all that is known of a run.
type Record struct {
	Calls   map[protocol.Key]*History
	Strikes []Strike
	Demands []Demand
	// Drains holds when each worker that a deploy replaced was told to drain.
	Drains map[string]time.Time
	// Trims holds when the pool asked to remove calls or events.
	Trims []time.Time
	// Lulls holds the end of each spell with no new batch or fault. It ends once all calls are answered, or none is any more.
	Lulls []time.Time
	// Refusals counts the times that a caller found the pool full, and repeated its batch.
	Refusals int
	Took     time.Duration
	// SessionIdle is the plan's.
	SessionIdle time.Duration
}

// History is what each witness says of one call.
type History struct {
	Call  protocol.ToolCall
	Scope string
	// Given is when a caller was first given it.
	Given time.Time
	// Place is the sequence of its first message in the waiting lane, or zero. SetAside says that it came there from the ready lane.
	Place    uint64
	SetAside bool
	// Seen holds each result that a caller got: one that attaches again gets it again.
	Seen []protocol.Result
	// Forgotten holds each time that a caller or a cancel was told instead that the result is gone.
	Forgotten []time.Time
	// Events is the call's log in the stream.
	Events []protocol.Event
	// Ledger holds each time that the tool ran for the call.
	Ledger []Execution
	// Cancelled is when a cancel was first asked for, and CancelSaw the results that cancels returned.
	Cancelled time.Time
	CancelSaw []protocol.Result
	// WithBatch says that the cancel was of its whole batch.
	WithBatch bool
	// Callbacks holds those that the test sent for it.
	Callbacks []Callback
}

// Execution is a line of the ledger. A tool writes it first of all, and writing it is the tool's effect.
type Execution struct {
	Key    protocol.Key
	Tool   string
	Args   string
	Try    int
	Worker string
	// Stamp is random, and is the tool's answer.
	Stamp string
	// Declined says that the tool failed on purpose, and reported that it had no effect.
	Declined bool
	// Until is added as the tool returns. It is zero if it never did.
	From, Until time.Time
	// State is that of its session: the scope and name that it was opened for, and a random part.
	State string `json:",omitempty"`
	// Resumed is the checkpoint that it began from. Reached, the last that it gave, is added as it returns.
	Resumed, Reached Checkpoint `json:",omitzero"`
	// Token is for its callback.
	Token string `json:",omitempty"`
}

// Checkpoint says how many of a job's steps are done, and which execution did the last.
type Checkpoint struct {
	Stamp string
	Step  int
}

// Callback is one that was sent.
type Callback struct {
	Content string
	// Outcome is empty if the pool gave none.
	Outcome protocol.CallbackOutcome
}

// Strike is a fault that took place.
type Strike struct {
	Kind Kind
	// Worker is the id of the worker that it was aimed at, if any.
	Worker string
	// Until is zero for a worker that never came back.
	From, Until time.Time
}

// Demand is a worker whose release demands approval of Put.
type Demand struct {
	Worker string
	// Launched is when its process began, and From when it was ready. Until, if set, is when it was told to drain.
	Launched, From, Until time.Time
}

func (r Record) lastTrim() time.Time {
	if len(r.Trims) == 0 {
		return time.Time{}
	}
	return r.Trims[len(r.Trims)-1]
}
