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
	// Unavailable maps each tool that the worker has, but cannot run now, to the reason. Such a tool is not in Tools.
	Unavailable map[string]string `json:"unavailable,omitempty"`
	// Denied names the tools that the worker's rules deny. One is in Tools only while no other worker allows it.
	Denied []string `json:"denied,omitempty"`
	// Slots bounds the calls that it runs at once, over all its tools. Zero means no bound.
	Slots int `json:"slots,omitempty"`
}

// Slots counts one tool's places for calls on one worker.
type Slots struct {
	Total int `json:"total"`
	Busy  int `json:"busy"`
	// Stuck counts the busy slots whose tool was told to stop, and has not returned.
	Stuck int `json:"stuck,omitempty"`
	// Quick says that the tool's latest calls took so little time that its queue is best left unscheduled.
	Quick bool `json:"quick,omitempty"`
}
