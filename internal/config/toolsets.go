package config

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// slowServerWait is how long tools that are ready wait for a server that is still starting.
const slowServerWait = 10 * time.Second

// HasTools reports whether there is anything for a worker to serve.
func (c *Config) HasTools() bool { return len(c.Tools)+len(c.Servers) > 0 }

// RunServers runs the MCP servers until ctx ends, and passes each new set of all the file's tools
// to offer. The first, which may be empty, comes once each server has started or failed to, or
// sooner if one of them keeps other tools waiting. End ctx only when the tools are no longer in use.
func (c *Config) RunServers(ctx context.Context, log zerolog.Logger, offer func([]*tools.Tool)) {
	type listing struct {
		server int
		tools  []*tools.Tool
	}
	listings := make(chan listing)
	var running sync.WaitGroup
	defer running.Wait()
	for i, server := range c.Servers {
		server.Log, server.ReadSettings, server.ListingSecrets = log, readServedSettings, c.Secrets
		running.Go(func() {
			_ = server.Run(ctx, func(offered []*tools.Tool) { // Load has validated it
				select {
				case listings <- listing{i, offered}:
				case <-ctx.Done():
				}
			})
		})
	}
	listed, slowTimer := map[int][]*tools.Tool{}, time.After(slowServerWait)
	for {
		if len(listed) == len(c.Servers) {
			slowTimer = nil
		}
		if _, has := listed[len(c.Servers)-1]; slowTimer == nil && (has || !c.Required) {
			if set := c.narrowed(c.merge(listed, log)); len(set) > 0 || len(listed) == len(c.Servers) {
				offer(set)
			}
		}
		select {
		case <-ctx.Done():
			return
		case n := <-listings:
			listed[n.server] = n.tools
		case <-slowTimer:
			slowTimer = nil
			for i, server := range c.Servers {
				if _, ok := listed[i]; !ok && (!c.Required || i < len(c.Servers)-1) {
					log.Warn().Str("server", server.Name).Msg("the MCP server is slow to start: its tools come later")
				}
			}
		}
	}
}

// Only returns a config that offers just the tools that keep accepts, its servers' too.
func (c *Config) Only(keep func(*tools.Tool) bool) *Config {
	only := *c
	only.Keep = keep
	only.Tools = only.narrowed(c.Tools)
	return &only
}

func (c *Config) narrowed(set []*tools.Tool) []*tools.Tool {
	return slices.DeleteFunc(slices.Clone(set), func(t *tools.Tool) bool { return c.Keep != nil && !c.Keep(t) })
}

// AllTools runs the servers just long enough to learn their tools, which therefore cannot be called.
func (c *Config) AllTools(ctx context.Context, log zerolog.Logger) (all []*tools.Tool) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	c.RunServers(ctx, log, func(set []*tools.Tool) {
		all = set
		stop()
	})
	return all
}

// merge gives a name to the file's own tool, or else to the first server that has it.
func (c *Config) merge(listed map[int][]*tools.Tool, log zerolog.Logger) []*tools.Tool {
	set, taken := slices.Clone(c.Tools), map[string]bool{}
	for _, tool := range set {
		taken[tool.Spec().Name] = true
	}
	for i, server := range c.Servers {
		for _, tool := range listed[i] {
			if name := tool.Spec().Name; taken[name] {
				log.Warn().Str("server", server.Name).Str("tool", name).Msg("leaving out an MCP tool whose name is taken: give its server another prefix")
			} else {
				set, taken[name] = append(set, tool), true
			}
		}
	}
	return set
}
