package agent

import (
	"encoding/json"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Outcome is where a run stands.
type Outcome struct {
	Status protocol.RunStatus `json:"status"`
	Answer string             `json:"answer"`
	// Value is the answer as JSON, under an output schema or from a tool that returns directly.
	Value json.RawMessage `json:"value,omitempty"`
	// Error says why a run failed.
	Error string `json:"error,omitempty"`
	// Held are the calls that a paused run waits for.
	Held  []protocol.Call `json:"held,omitempty"`
	Usage protocol.Usage  `json:"usage"`
}

// Info describes a run.
type Info struct {
	Run     string            `json:"run"`
	Thread  string            `json:"thread,omitempty"`
	Scope   string            `json:"scope,omitempty"`
	Meta    map[string]string `json:"meta,omitempty"`
	Model   string            `json:"model"`
	Prompt  string            `json:"prompt"`
	Started time.Time         `json:"started"`
	Updated time.Time         `json:"updated"`
	// Priority is that of its calls, and is empty if normal.
	Priority protocol.Priority `json:"priority,omitempty"`
	// Fork is set if the run is one.
	Fork *Origin `json:"fork,omitempty"`
	// OpenCalls counts the calls of a turn that is under way, which Usage does not count yet.
	OpenCalls int `json:"open_calls,omitempty"`
	Outcome
}

// Result is a run with its conversation.
type Result struct {
	Info
	System string `json:"system,omitempty"`
	// Messages is the conversation. The first Earlier of them are from the thread's earlier runs. Read gives all of it.
	// Run and Resume give those as Run.Messages has them.
	Messages []protocol.Message `json:"messages"`
	Earlier  int                `json:"earlier,omitempty"`
	State    States             `json:"state,omitempty"`
	// Inherited counts the first Messages that a fork has from its parent, the Earlier ones among them.
	Inherited int `json:"inherited,omitempty"`
	// Summaries has the one that held when the run began, and those that it made, the oldest first.
	Summaries []Summary `json:"summaries,omitempty"`
	// Setup is what the run's Options held.
	Setup json.RawMessage `json:"setup,omitempty"`
}
