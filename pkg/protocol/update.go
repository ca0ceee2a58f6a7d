package protocol

// Update is news of a call that is being waited for. Only the one with the Result is sure to come.
type Update struct {
	Key        Key    `json:"key"`
	ToolCallID string `json:"tool_call_id"`
	Name       string `json:"name"`
	// State is empty once the call has its Result.
	State State `json:"state,omitempty"`
	Try   int   `json:"try,omitempty"`
	// Drained counts the tries so far that a stopping worker cut short. They use up none of the tool's attempts.
	Drained int    `json:"drained,omitempty"`
	Worker  string `json:"worker,omitempty"`
	// Error is that of the failed try, when State is StateRetrying.
	Error *Error `json:"error,omitempty"`
	// Progress is the running tool's own report.
	Progress *Progress `json:"progress,omitempty"`
	// Warning says why the call may wait long.
	Warning string  `json:"warning,omitempty"`
	Result  *Result `json:"result,omitempty"`
}

// Progress is a running tool's word on how far it has got. It is passed on live, and the last is stored.
type Progress struct {
	Key     Key    `json:"key"`
	Message string `json:"message,omitempty"`
	// Done counts up to Total, in a unit of the tool's choice. A Total of 0 means unknown.
	Done  float64 `json:"done,omitempty"`
	Total float64 `json:"total,omitempty"`
}
