package protocol

import (
	"encoding/json"
	"time"
)

// EventType names a step in a call's life.
type EventType string

// A call's life is [approved], then started, any checkpoints and failed for each try, then finished.
// Finished is final, and may follow any event.
const (
	EventApproved EventType = "approved"
	EventStarted  EventType = "started"
	EventFailed   EventType = "failed"
	EventFinished EventType = "finished"
	// EventCheckpoint holds a running try's checkpoint and progress. It repeats what started said.
	EventCheckpoint EventType = "checkpoint"
	// EventParked says that a try has handed the work over. It repeats what started said, and only finished follows it.
	EventParked EventType = "parked"
	// EventLate holds an answer that came after the call's result. The result stands.
	EventLate EventType = "late"
	// EventResolved holds what someone found out after outcome_unknown. The result stands.
	EventResolved EventType = "resolved"
)

// Event is one step in a call's life. The last event is the call's state.
type Event struct {
	Type EventType `json:"type"`
	// Time is when the broker stored the event.
	Time time.Time `json:"time,omitzero"`
	// Nonce is that of the call.
	Nonce string `json:"nonce"`
	// Try counts the tries begun so far.
	Try int `json:"try,omitempty"`
	// Drained counts those of them that a stopping worker cut short. They use up none of the tool's attempts.
	Drained int    `json:"drained,omitempty"`
	Worker  string `json:"worker,omitempty"`
	// Token lets a writer recognise its own event when the broker's reply was lost.
	Token string `json:"token,omitempty"`

	// Effect and Version are the tool's, as the worker of the try knew them.
	Effect  Effect `json:"effect,omitempty"`
	Version string `json:"version,omitempty"`
	// Error is the raw error of a failed try. Repeatable says that another try would be safe.
	Error      *Error `json:"error,omitempty"`
	Repeatable bool   `json:"repeatable,omitempty"`

	// Checkpoint is the tool's own state, for the next try, and Progress its last stored report.
	// Each later event that a worker writes repeats them, though finished has no Checkpoint.
	Checkpoint json.RawMessage `json:"checkpoint,omitempty"`
	Progress   *Progress       `json:"progress,omitempty"`

	// Callbacks has the hash of each try's callback token so far. CalledBack is the one that brought this event's result.
	Callbacks  []string `json:"callbacks,omitempty"`
	CalledBack string   `json:"called_back,omitempty"`
	// Handover is the start of what a parked try answered, such as a job's id or a question.
	Handover string `json:"handover,omitempty"`

	// By is who approved or resolved the call, and Args what they approved.
	By   string          `json:"by,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`

	// ByToken names the token with which that was done through a server. By is only what its holder said.
	ByToken string `json:"by_token,omitempty"`

	// Happened and Note are set in a resolved event: whether the call took effect, and how that is known.
	Happened *bool  `json:"happened,omitempty"`
	Note     string `json:"note,omitempty"`

	// Result is set in finished and late events.
	Result *Result `json:"result,omitempty"`
}

// UnderWay reports whether a call whose last event this is has a try under way on a worker.
func (e Event) UnderWay() bool { return e.Type == EventStarted || e.Type == EventCheckpoint }
