package config

import (
	"encoding/json"
	"time"

	"github.com/tidwall/gjson"
)

// Agent is the agent block, as plain data. Zero means that the file does not say.
// Runs keep it as JSON, so the tags here are a stored format.
type Agent struct {
	Endpoint
	System          string `json:"system,omitempty"`
	MaxTurns        int    `json:"max_turns,omitempty"`
	MaxOutputTokens int    `json:"max_output_tokens,omitempty"`
	// ToolChoice is auto, none, required or a tool's name.
	ToolChoice   string          `json:"tool_choice,omitempty"`
	OutputSchema json.RawMessage `json:"output_schema,omitempty"`
	// ReturnDirect names the tools whose result ends the run.
	ReturnDirect     []string         `json:"return_direct,omitempty"`
	Retry            Retry            `json:"retry,omitzero"`
	Fallback         []Endpoint       `json:"fallback,omitempty"`
	Limits           Limits           `json:"limits,omitzero"`
	ClearToolResults ClearToolResults `json:"clear_tool_results,omitzero"`
	ReadResults      bool             `json:"read_results,omitempty"`
	// ToolSearch is nil unless the file has the key.
	ToolSearch *ToolSearch `json:"tool_search,omitempty"`
	Summarize  Summarize   `json:"summarize,omitzero"`
	// Prices are by model name.
	Prices          map[string]Price `json:"prices,omitempty"`
	MaxResultBytes  int              `json:"max_result_bytes,omitempty"`
	MaxTurnBytes    int              `json:"max_turn_bytes,omitempty"`
	MaxCallsPerTurn int              `json:"max_calls_per_turn,omitempty"`
	BackgroundAfter time.Duration    `json:"background_after_ns,omitempty"`
}

// Retry says how a failed model call is repeated.
type Retry struct {
	Attempts int           `json:"attempts,omitempty"`
	Delay    time.Duration `json:"delay_ns,omitempty"`
}

// Limits bound a run.
type Limits struct {
	ModelCalls int `json:"model_calls,omitempty"`
	ToolCalls  int `json:"tool_calls,omitempty"`
	Tokens     int `json:"tokens,omitempty"`
}

// ClearToolResults hides all but the last Keep results from the model, once the context passes AfterTokens.
type ClearToolResults struct {
	AfterTokens int `json:"after_tokens"`
	Keep        int `json:"keep,omitempty"`
}

// ToolSearch makes the model search for all but the Always tools, once there are more than Above.
type ToolSearch struct {
	Above  int      `json:"above,omitempty"`
	Always []string `json:"always,omitempty"`
}

// Summarize replaces all but the last Keep messages with a summary, once the context passes AfterTokens.
type Summarize struct {
	AfterTokens int `json:"after_tokens"`
	Keep        int `json:"keep,omitempty"`
	// Model is nil if the agent's own writes the summaries.
	Model *Endpoint `json:"model,omitempty"`
}

// Price is the cost of a million tokens. CachedInput and CacheWrite are nil unless the file gives them.
type Price struct {
	Input       float64  `json:"input"`
	Output      float64  `json:"output"`
	CachedInput *float64 `json:"cached_input,omitempty"`
	CacheWrite  *float64 `json:"cache_write,omitempty"`
}

func (a *Agent) read(n node) {
	n.read(a.withFields(fields{
		"system":             set(&a.System, text),
		"max_turns":          set(&a.MaxTurns, atLeast(1)),
		"max_output_tokens":  set(&a.MaxOutputTokens, atLeast(1)),
		"tool_choice":        set(&a.ToolChoice, toolChoice),
		"output_schema":      set(&a.OutputSchema, schema),
		"return_direct":      set(&a.ReturnDirect, listOf(toolName)),
		"background_after":   set(&a.BackgroundAfter, period),
		"retry":              a.Retry.read,
		"fallback":           set(&a.Fallback, listOf(fallback)),
		"limits":             a.Limits.read,
		"clear_tool_results": a.ClearToolResults.read,
		"read_results":       set(&a.ReadResults, boolean),
		"tool_search":        set(&a.ToolSearch, toolSearch),
		"summarize":          a.Summarize.read,
		"prices":             set(&a.Prices, mapOf(price)),
		"max_result_bytes":   set(&a.MaxResultBytes, atLeast(1)),
		"max_turn_bytes":     set(&a.MaxTurnBytes, atLeast(1)),
		"max_calls_per_turn": set(&a.MaxCallsPerTurn, atLeast(1)),
	}))
	a.check(n)
	for _, e := range append([]Endpoint{a.Endpoint}, a.Fallback...) {
		if a.ToolChoice != "" && gjson.GetBytes(e.Options, "tool_choice").IsObject() {
			n.fail("options.tool_choice would replace tool_choice: keep one of them")
		}
	}
}

func (r *Retry) read(n node) {
	n.read(fields{"attempts": set(&r.Attempts, atLeast(1)), "delay": set(&r.Delay, period)})
}

func (l *Limits) read(n node) {
	n.read(fields{
		"model_calls": set(&l.ModelCalls, atLeast(1)),
		"tool_calls":  set(&l.ToolCalls, atLeast(1)),
		"tokens":      set(&l.Tokens, atLeast(1)),
	})
}

func (c *ClearToolResults) read(n node) {
	n.readNeeding(fields{"after_tokens": set(&c.AfterTokens, atLeast(1)), "keep": set(&c.Keep, atLeast(1))}, "after_tokens")
}

func toolSearch(n node) *ToolSearch {
	var s ToolSearch
	n.read(fields{"above": set(&s.Above, atLeast(1)), "always": set(&s.Always, listOf(namePattern))})
	return &s
}

func (s *Summarize) read(n node) {
	n.readNeeding(fields{
		"after_tokens": set(&s.AfterTokens, atLeast(1)),
		"keep":         set(&s.Keep, atLeast(1)),
		"model":        set(&s.Model, func(n node) *Endpoint { return new(fallback(n)) }),
	}, "after_tokens")
}

func toolChoice(n node) string {
	return scalar(n, "auto, none, required or a tool's name", validName)
}

func price(n node) (p Price) {
	n.readNeeding(fields{
		"input":        set(&p.Input, amount),
		"cached_input": set(&p.CachedInput, func(n node) *float64 { return new(amount(n)) }),
		"cache_write":  set(&p.CacheWrite, func(n node) *float64 { return new(amount(n)) }),
		"output":       set(&p.Output, amount),
	}, "input", "output")
	return p
}
