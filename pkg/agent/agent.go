// Package agent runs the loop between a model and a pool's tools.
//
// Each step is stored before the next begins, so a run that is killed, fails or waits for approval
// goes on with Resume, in any process, and repeats no stored model turn and no call.
// Middleware hooks into every step.
package agent

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Config describes an agent. Only Model is required.
type Config struct {
	Model  model.Model
	System string
	// Middleware is outermost first. Unless it has a ModelRetry, one with the defaults is innermost.
	Middleware []Middleware
	// MaxTurns bounds a run's model turns. It defaults to 25.
	MaxTurns int
	// MaxOutputTokens bounds the length of one turn.
	MaxOutputTokens int
	// ToolChoice, if it forces a call, holds for the first turn only: the run could never end otherwise.
	ToolChoice model.ToolChoice
	// Output is a JSON Schema for the final answer, which then comes as the result's Value too.
	Output json.RawMessage
	// ReturnDirect names the tools whose success ends the run, as its answer.
	ReturnDirect []string
	// Prices, by model name, give a run's Usage its Cost.
	Prices map[string]Price
	// MaxResultBytes (64 KiB) and MaxTurnBytes (256 KiB) bound the text that a model is shown of one
	// result, and of a turn's results together.
	MaxResultBytes, MaxTurnBytes int
	// MaxCallsPerTurn defaults to 4,096. A turn with more fails the run, and none of them is made.
	MaxCallsPerTurn int
	// BackgroundAfter, if set, is how long a turn waits for its calls. Those that take longer, and at once those that are held
	// or parked, go to the background: the model gets a placeholder, works on, and reads the result in a Late message.
	// It also gets the tools wait_for_calls and cancel_call. The pool needs format 2.
	BackgroundAfter time.Duration
}

// Agent starts and resumes runs. It is safe for concurrent use.
type Agent struct {
	pool       *pool.Pool
	dispatcher *dispatch.Dispatcher
	config     Config
	// names are those of the user's middleware, which a run stores.
	names  []string
	local  map[string]*tools.Tool
	output *args.Schema
	// builtIn names the local tools that this package provides.
	builtIn map[string]bool
	// search is nil without ToolSearch. findTools is set even then, for a model that takes no more than 128 tools.
	search    *Searching
	findTools *tools.Tool
}

// New checks the config, and returns an agent that calls p's tools.
func New(p *pool.Pool, config Config) (*Agent, error) {
	if p == nil || config.Model == nil {
		return nil, errors.New("an agent needs a pool and a model")
	}
	if min(config.MaxTurns, config.MaxOutputTokens, config.MaxResultBytes, config.MaxTurnBytes, config.MaxCallsPerTurn) < 0 || config.BackgroundAfter < 0 {
		return nil, errors.New("an agent's limits cannot be negative")
	}
	if config.BackgroundAfter > 0 {
		config.Middleware = append(slices.Clip(config.Middleware), backgroundTools())
	}
	config.MaxTurns = cmp.Or(config.MaxTurns, 25)
	config.MaxResultBytes = cmp.Or(config.MaxResultBytes, defaultResultBytes)
	config.MaxTurnBytes = cmp.Or(config.MaxTurnBytes, defaultTurnBytes)
	config.MaxCallsPerTurn = cmp.Or(config.MaxCallsPerTurn, 4096)
	a := &Agent{pool: p, dispatcher: dispatch.Of(p), config: config, local: map[string]*tools.Tool{}}
	a.builtIn, a.findTools = map[string]bool{}, newFindTools()
	for _, m := range config.Middleware {
		if err := a.addMiddleware(m); err != nil {
			return nil, err
		}
	}
	if retry := ModelRetry(Retry{}); !slices.Contains(a.names, retry.Name) {
		a.config.Middleware = append(slices.Clip(config.Middleware), retry)
	}
	if len(config.Output) > 0 {
		var err error
		if a.output, err = args.Compile(config.Output); err != nil {
			return nil, fmt.Errorf("the output schema: %w", err)
		}
	}
	return a, nil
}

func (a *Agent) addMiddleware(m Middleware) error {
	if m.Name == "" {
		return errors.New("a middleware needs a Name, by which a resumed run knows it")
	}
	if !m.dispensable {
		a.names = append(a.names, m.Name)
	}
	if m.search != nil {
		if err := m.search.check(); err != nil {
			return fmt.Errorf("middleware %s: %w", m.Name, err)
		}
		a.search = m.search
	}
	for _, tool := range m.Tools {
		if err := tool.Err(); err != nil {
			return fmt.Errorf("middleware %s: %w", m.Name, err)
		}
		spec := tool.Spec()
		switch {
		case a.local[spec.Name] != nil:
			return fmt.Errorf("middleware %s: another tool is named %s", m.Name, spec.Name)
		case spec.Approval:
			return fmt.Errorf("middleware %s: tool %s needs approval, so a worker must serve it", m.Name, spec.Name)
		}
		a.local[spec.Name], a.builtIn[spec.Name] = tool, m.builtIn
	}
	return nil
}
