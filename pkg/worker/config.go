package worker

import (
	"errors"
	"fmt"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const defaultMaxHeld = 32 << 20

// Config says what a worker serves, and how. Only Tools is required.
type Config struct {
	// Pool defaults to "default".
	Pool  string
	Tools []*tools.Tool
	// Slots bounds the calls that run at once, over all tools. With zero, only each tool's concurrency does.
	Slots int
	// Cache holds cached results and rate limits. It defaults to this worker's memory.
	Cache cache.Cache
	// Secrets gives each try the secrets of its call's scope: see [tools.Secret]. Without it there are none.
	Secrets tools.SecretSource
	// Allow and Deny are patterns of tool names, as middleware.Allow takes them.
	Allow, Deny []string
	// Middleware joins the standard chain, after Allow and before Validate.
	Middleware []middleware.Middleware
	// Chain replaces the standard chain, and so excludes Cache, Allow, Deny and Middleware.
	Chain middleware.Middleware
	// DrainTimeout is how long tries may go on once the worker is stopping.
	// It defaults to the longest tool timeout.
	DrainTimeout time.Duration
	// EndSessionsAtStop has a stopping worker end its sessions once their running calls have ended.
	// By default it goes on serving them, for up to DrainTimeout.
	EndSessionsAtStop bool
	// MaxHeldBytes bounds the results of over 256 KiB that are in memory at once, from the end of their try
	// until they are stored. Others wait in temporary files, and a larger one goes alone. It defaults to 32 MiB.
	// So a middleware that has a large result in hand must not wait for another from this worker.
	MaxHeldBytes int
	// OnResult hears of each result that this worker has stored, from many goroutines at once.
	OnResult func(protocol.Result)
	// Log is silent by default.
	Log zerolog.Logger
}

func (c Config) validate() error {
	if len(c.Tools) == 0 {
		return errors.New("a worker needs at least one tool")
	}
	if c.Chain != nil && (c.Cache != nil || len(c.Allow)+len(c.Deny)+len(c.Middleware) > 0) {
		return errors.New("a Chain replaces the standard one: move Cache, Allow, Deny and Middleware into it")
	}
	if c.DrainTimeout < 0 {
		return errors.New("the drain timeout cannot be negative")
	}
	if c.Slots < 0 {
		return errors.New("the number of slots cannot be negative")
	}
	if c.MaxHeldBytes < 0 {
		return errors.New("MaxHeldBytes cannot be negative")
	}
	named := map[string]bool{}
	for i, tool := range c.Tools {
		if tool == nil {
			return fmt.Errorf("tool %d is nil", i)
		}
		if err := tool.Err(); err != nil {
			return err
		}
		name := tool.Spec().Name
		if named[name] {
			return fmt.Errorf("two tools are named %s", name)
		}
		named[name] = true
	}
	return nil
}

// chain leaves out the standard steps that could only pass this tool's calls on, as each would take
// a kilobyte of stack for every call in flight. A user's step may change the spec, so then all stay.
func (c Config) chain(spec protocol.ToolSpec) middleware.Middleware {
	if c.Chain != nil {
		return middleware.Chain(awaitRefusals, c.Chain)
	}
	own := len(c.Middleware) > 0
	steps := []middleware.Middleware{middleware.Errors(), middleware.Log(c.Log)}
	if len(c.Allow)+len(c.Deny) > 0 {
		steps = append(steps, middleware.Allow(c.Allow, c.Deny))
	}
	if own {
		steps = append(append(steps, awaitRefusals), c.Middleware...)
	}
	steps = append(steps, middleware.Validate())
	if own || usesCache(spec) {
		steps = append(steps, middleware.Cache(c.Cache))
	}
	steps = append(steps, middleware.Retry())
	if own || spec.Rate.Count > 0 {
		steps = append(steps, middleware.Rate(c.Cache))
	}
	return middleware.Chain(steps...)
}

// stepsIn reports whether a step of the chain, beside Allow and Validate, may act before a call's first try.
func (c Config) stepsIn(spec protocol.ToolSpec) bool {
	return c.Chain != nil || len(c.Middleware) > 0 || usesCache(spec) || spec.Rate.Count > 0
}

func usesCache(spec protocol.ToolSpec) bool { return spec.Cache > 0 || len(spec.Invalidates) > 0 }

func (c Config) drainTimeout() time.Duration {
	if c.DrainTimeout > 0 {
		return c.DrainTimeout
	}
	var longest time.Duration
	for _, tool := range c.Tools {
		longest = max(longest, tool.Spec().Timeout)
	}
	return longest
}
