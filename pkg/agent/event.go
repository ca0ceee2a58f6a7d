package agent

import (
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// EventType says which fields of an Event are set.
type EventType string

// The types of event.
const (
	// EventStart comes first, once the run is stored or taken up again.
	EventStart EventType = "start"
	// EventModel says that Model is being asked. Text since the last EventMessage is void.
	// It has a Warning if the request before it failed, if Model alone has no price, or if the run begins with no tool, in the pool or in middleware.
	EventModel EventType = "model"
	// EventText is a piece of the model's Text, as it arrives.
	EventText EventType = "text"
	// EventMessage is a Message that has been stored.
	EventMessage EventType = "message"
	// EventCall is news of a Call.
	EventCall EventType = "call"
	// EventDone comes last, with the Outcome.
	EventDone EventType = "done"
)

// Event is news of a run in progress.
type Event struct {
	Type    EventType         `json:"type"`
	Run     string            `json:"run"`
	Model   string            `json:"model,omitempty"`
	Warning string            `json:"warning,omitempty"`
	Text    string            `json:"text,omitempty"`
	Message *protocol.Message `json:"message,omitempty"`
	Call    *protocol.Update  `json:"call,omitempty"`
	Outcome *Outcome          `json:"-"`
}

// MarshalJSON puts the Outcome's fields beside the others.
func (e Event) MarshalJSON() ([]byte, error) {
	type fields Event
	return json.Marshal(struct {
		fields
		*Outcome
	}{fields(e), e.Outcome})
}
