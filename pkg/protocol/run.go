package protocol

import "time"

// RunStatus says where an agent's run stands.
type RunStatus string

// The statuses of a run. All but RunOK and RunCancelled can be resumed.
const (
	RunRunning     RunStatus = "running"
	RunInterrupted RunStatus = "interrupted" // its orchestrator has stopped
	RunPaused      RunStatus = "paused"      // only calls that await approval remain
	RunOK          RunStatus = "ok"
	RunError       RunStatus = "error"
	RunCancelled   RunStatus = "cancelled"
)

// Usage is what a run has cost so far.
type Usage struct {
	ModelCalls int `json:"model_calls"`
	ToolCalls  int `json:"tool_calls"`
	ToolErrors int `json:"tool_errors"`
	CacheHits  int `json:"cache_hits"`
	// Tokens is the sum over all model calls.
	Tokens Tokens `json:"tokens"`
	// Cost is in the currency of the prices, and zero without them.
	Cost float64 `json:"cost,omitempty"`
	// ModelMS and ToolMS are the time spent waiting for models, and for turns of tool calls.
	ModelMS float64 `json:"model_ms"`
	ToolMS  float64 `json:"tool_ms"`
}

// Milliseconds is d as the fields that end in MS hold it.
func Milliseconds(d time.Duration) float64 { return float64(max(d, 0).Microseconds()) / 1000 }
