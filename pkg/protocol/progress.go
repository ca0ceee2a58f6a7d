package protocol

// Progress is a running tool's word on how far it has got. It is passed on live, and never stored.
type Progress struct {
	Key     Key    `json:"key"`
	Message string `json:"message,omitempty"`
	// Done counts up to Total, in a unit of the tool's choice. A Total of 0 means unknown.
	Done  float64 `json:"done,omitempty"`
	Total float64 `json:"total,omitempty"`
}
