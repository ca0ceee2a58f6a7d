package protocol

import "time"

// WorkerInfo is a live worker, as of its last heartbeat.
type WorkerInfo struct {
	// ID is never reused, not even by a restart.
	ID      string    `json:"id"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Started time.Time `json:"started"`
	// Draining says that the worker takes no new calls, and stops when its tries end.
	Draining bool `json:"draining"`
	// Tools maps each tool that the worker serves to its slots.
	Tools map[string]Slots `json:"tools"`
}

// Slots counts one tool's places for calls on one worker.
type Slots struct {
	Total int `json:"total"`
	Busy  int `json:"busy"`
	// Stuck counts the busy slots whose tool was told to stop, and has not returned.
	Stuck int `json:"stuck,omitempty"`
}
