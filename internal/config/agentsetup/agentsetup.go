// Package agentsetup turns the agent block of toolpool.yaml into an agent's config, and keeps the
// block with a run, so that the run resumes from its id alone.
package agentsetup

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"time"

	"github.com/toolpool-dev/toolpool/internal/config"
)

// Setup is all that is needed to build an agent, but for keys, which stay in the environment.
// Its JSON is a stored format.
type Setup struct {
	// ConfigPath is the absolute path of the file that it came from, if any.
	ConfigPath string `json:"config,omitempty"`
	Endpoint
	System           string           `json:"system,omitempty"`
	MaxTurns         int              `json:"max_turns,omitempty"`
	MaxOutputTokens  int              `json:"max_output_tokens,omitempty"`
	ToolChoice       string           `json:"tool_choice,omitempty"`
	OutputSchema     json.RawMessage  `json:"output_schema,omitempty"`
	ReturnDirect     []string         `json:"return_direct,omitempty"`
	Retry            retry            `json:"retry,omitzero"`
	Fallback         []Endpoint       `json:"fallback,omitempty"`
	Limits           limits           `json:"limits,omitzero"`
	ClearToolResults clearing         `json:"clear_tool_results,omitzero"`
	Prices           map[string]price `json:"prices,omitempty"`
	MaxResultBytes   int              `json:"max_result_bytes,omitempty"`
	MaxTurnBytes     int              `json:"max_turn_bytes,omitempty"`
	MaxCallsPerTurn  int              `json:"max_calls_per_turn,omitempty"`
	Allow            []string         `json:"allow,omitempty"`
	Deny             []string         `json:"deny,omitempty"`
}

type retry struct {
	Attempts int           `json:"attempts,omitempty"`
	Delay    time.Duration `json:"delay_ns,omitempty"`
}

type limits struct {
	ModelCalls int `json:"model_calls,omitempty"`
	ToolCalls  int `json:"tool_calls,omitempty"`
	Tokens     int `json:"tokens,omitempty"`
}

type clearing struct {
	AfterTokens int `json:"after_tokens"`
	Keep        int `json:"keep,omitempty"`
}

type price struct {
	Input       float64  `json:"input"`
	Output      float64  `json:"output"`
	CachedInput *float64 `json:"cached_input,omitempty"`
	CacheWrite  *float64 `json:"cache_write,omitempty"`
}

// FromConfig returns the setup that a config file describes.
func FromConfig(file *config.Config) Setup {
	block := file.Agent
	s := Setup{
		ConfigPath: absolute(file.Path), Endpoint: Endpoint(block.Endpoint), System: block.System,
		MaxTurns: block.MaxTurns, MaxOutputTokens: block.MaxOutputTokens, ToolChoice: block.ToolChoice,
		OutputSchema: block.OutputSchema, ReturnDirect: block.ReturnDirect,
		Retry: retry(block.Retry), Limits: limits(block.Limits), ClearToolResults: clearing(block.ClearToolResults),
		MaxResultBytes: block.MaxResultBytes, MaxTurnBytes: block.MaxTurnBytes, MaxCallsPerTurn: block.MaxCallsPerTurn,
		Prices: map[string]price{}, Allow: file.Allow, Deny: file.Deny,
	}
	for _, fallback := range block.Fallback {
		fallback.PromptCache = cmp.Or(fallback.PromptCache, block.PromptCache)
		s.Fallback = append(s.Fallback, Endpoint(fallback))
	}
	for name, p := range block.Prices {
		s.Prices[name] = price(p)
	}
	return s
}

// stored tells a Setup from whatever else a Go program keeps with its runs.
type stored struct {
	Setup *Setup `json:"toolpool_agent"`
}

// FromRun returns the setup that a run's agent.Options.Setup holds. A run that a Go program made has
// none, and gets the defaults with its model.
func FromRun(setup json.RawMessage, model string) Setup {
	var s stored
	if json.Unmarshal(setup, &s) != nil || s.Setup == nil {
		return Setup{Endpoint: Endpoint{Model: model}}
	}
	return *s.Setup
}

// Overrides are what a command line or a request says. A zero field changes nothing.
type Overrides struct {
	Model, BaseURL, System string
	MaxTurns               int
}

// With returns s with the overrides applied. A model of another provider does not inherit the
// API, the options or the base URL, which would be sent that provider's key.
func (s Setup) With(o Overrides) Setup {
	if s.Model != "" && o.Model != "" && provider(o.Model) != provider(s.Model) {
		s.BaseURL, s.API, s.Options = "", "", nil
	}
	s.Model, s.BaseURL = cmp.Or(o.Model, s.Model), cmp.Or(o.BaseURL, s.BaseURL)
	s.System, s.MaxTurns = cmp.Or(o.System, s.System), cmp.Or(o.MaxTurns, s.MaxTurns)
	return s
}

// AskedAs returns s with the API, options and caching of today's agent block, if that is for the same provider.
func (s Setup) AskedAs(block config.Agent) Setup {
	if provider(block.Model) == provider(s.Model) {
		s.API, s.Options, s.PromptCache = block.API, block.Options, block.PromptCache
	}
	return s
}

func absolute(path string) string {
	if whole, err := filepath.Abs(path); err == nil && path != "" {
		return whole
	}
	return path
}
