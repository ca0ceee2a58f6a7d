// Package agentsetup turns the agent block of toolpool.yaml into an agent's config, and keeps the
// block with a run, so that the run resumes from its id alone.
package agentsetup

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/config"
)

// Setup is all that is needed to build an agent, but for keys, which stay in the environment.
// Its JSON is a stored format.
type Setup struct {
	// ConfigPath is the absolute path of the file that it came from, if any.
	ConfigPath string `json:"config,omitempty"`
	config.Agent
	Allow []string `json:"allow,omitempty"`
	Deny  []string `json:"deny,omitempty"`
}

// FromConfig returns the setup that a config file describes.
func FromConfig(file *config.Config) Setup {
	s := Setup{ConfigPath: absolute(file.Path), Agent: file.Agent, Allow: file.Allow, Deny: file.Deny}
	s.Fallback = slices.Clone(s.Fallback)
	for i, fallback := range s.Fallback {
		s.Fallback[i].PromptCache = cmp.Or(fallback.PromptCache, s.PromptCache)
	}
	return s
}

// stored wraps a Setup in a key, which tells it apart from whatever else a Go program keeps with its runs.
type stored struct {
	Setup *Setup `json:"toolpool_agent"`
}

// FromRun returns the setup that a run's agent.Options.Setup holds. A run that a Go program made has
// none, and gets the defaults with its model.
func FromRun(setup json.RawMessage, model string) Setup {
	var s stored
	if json.Unmarshal(setup, &s) != nil || s.Setup == nil {
		return Setup{}.With(Overrides{Model: model})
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

// WithListedModel returns s with a model that it or other lists, as its own or as a fallback, at the address given there.
func (s Setup) WithListedModel(name string, other Setup) (_ Setup, listed bool) {
	for _, endpoint := range slices.Concat([]config.Endpoint{s.Endpoint}, s.Fallback, []config.Endpoint{other.Endpoint}, other.Fallback) {
		if endpoint.Model == name {
			s.Endpoint = endpoint
			return s, true
		}
	}
	return s, false
}

// WithRequestSettings returns s with the API, options and caching of today's agent block, if that is for the same provider.
func (s Setup) WithRequestSettings(block config.Agent) Setup {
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
