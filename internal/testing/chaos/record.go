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
	Took    time.Duration
}

// History is what each witness says of one call.
type History struct {
	Call protocol.ToolCall
	// Seen holds each result that a caller got: one that attaches again gets it again.
	Seen []protocol.Result
	// Events is the call's log in the stream.
	Events []protocol.Event
	// Ledger holds each time that the tool ran for the call.
	Ledger []Execution
	// Cancelled is when a cancel was first asked for, and CancelSaw the results that cancels returned.
	Cancelled time.Time
	CancelSaw []protocol.Result
	// WithBatch says that the cancel was of its whole batch.
	WithBatch bool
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
}

// Strike is a fault that took place.
type Strike struct {
	Kind Kind
	// Worker is the id of the worker that it was aimed at, if any.
	Worker string
	// Until is zero for a worker that never came back.
	From, Until time.Time
}
