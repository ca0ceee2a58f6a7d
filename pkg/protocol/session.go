package protocol

import "time"

// MostSessions bounds a tool's MaxSessions, as each heartbeat lists them.
const MostSessions = 1000

// Session is a live session, as of its worker's last heartbeat.
type Session struct {
	// ID is never reused: a session that starts anew under the same name has another.
	ID string `json:"id"`
	// Kind is shared by the tools that use the session, as those of one MCP server do.
	Kind  string `json:"kind"`
	Scope string `json:"scope,omitempty"`
	// Name is what its tools' session setting comes out as.
	Name   string    `json:"name"`
	Worker string    `json:"worker,omitempty"`
	Opened time.Time `json:"opened"`
	Used   time.Time `json:"used"`
	// Busy says that a call is in it.
	Busy bool `json:"busy,omitempty"`
}
