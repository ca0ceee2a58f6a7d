package worker

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Config says what a worker serves, and how. Only Tools is required.
type Config struct {
	// Pool defaults to "default".
	Pool  string
	Tools []*tools.Tool
	// Cache holds cached results and rate limits. It defaults to this worker's memory.
	Cache cache.Cache
	// Allow and Deny are patterns of tool names, as middleware.Allow takes them.
	Allow, Deny []string
	// Middleware joins the standard chain, after Allow and before Validate.
	Middleware []middleware.Middleware
	// Chain replaces the standard chain, and so excludes Cache, Allow, Deny and Middleware.
	Chain middleware.Middleware
	// DrainTimeout is how long tries may go on once the worker is stopping.
	// It defaults to the longest tool timeout.
	DrainTimeout time.Duration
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

func (c Config) chain() middleware.Middleware {
	if c.Chain != nil {
		return c.Chain
	}
	shared := c.Cache
	if shared == nil {
		shared = cache.NewMemory(0)
	}
	return middleware.Chain(slices.Concat(
		[]middleware.Middleware{middleware.Errors(), middleware.Log(c.Log), middleware.Allow(c.Allow, c.Deny)},
		c.Middleware,
		[]middleware.Middleware{middleware.Validate(), middleware.Cache(shared), middleware.Retry(), middleware.Rate(shared)},
	)...)
}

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
