package agent

import (
	"context"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

type driverKey struct{}

// driverFrom returns the driver that has called a hook, a wrapper or a middleware's tool, and elsewhere nil.
func driverFrom(ctx context.Context) *driver {
	d, _ := ctx.Value(driverKey{}).(*driver)
	return d
}

// localTool returns the tool of that name that runs in the orchestrator, or nil. Without ToolSearch,
// find_tools is one only in a conversation in which it was offered.
func (d *driver) localTool(name string, state States) *tools.Tool {
	if name == findToolsName && state[searchableTools().Name] != nil && !d.hasOtherFindTools() {
		return d.findTools
	}
	return d.local[name]
}

// runLocal makes one try of a middleware's tool.
func (c *call) runLocal(ctx context.Context, tool *tools.Tool, made protocol.Call) protocol.Result {
	began := time.Now()
	ctx, cancel := context.WithTimeout(ctx, tool.Spec().Timeout)
	defer cancel()
	made.Nonce = c.rec.head.Nonce
	answered := make(chan protocol.Result, 1)
	go func() {
		var result protocol.Result
		err := catchPanic(func() (err error) {
			result, err = tool.Invoke(tools.WithCall(ctx, tools.Call{Call: made}), made.Args)
			return err
		})
		answered <- c.complete(result, err)
	}()
	var result protocol.Result
	select {
	case result = <-answered:
	case <-ctx.Done(): // the tool may ignore it
		result = c.complete(result, context.Cause(ctx))
	}
	result.Key, result.Attempts, result.RanMS = made.Key, 1, protocol.Milliseconds(time.Since(began))
	c.report(result)
	return result
}

// unknownTool names the tools that this model was offered, which are not quite the pool's.
func (c *call) unknownTool(ctx context.Context, made protocol.Call) protocol.Result {
	c.driver.mu.Lock()
	offered := c.offered
	c.driver.mu.Unlock()
	if offered == nil { // the turn is from before a resume
		offered, _ = c.usableSpecs(ctx)
	}
	var names []string
	for _, spec := range offered {
		if c.isBuiltIn(spec.Name) || dispatch.MayName(c.callerCtx, spec.Name) {
			names = append(names, spec.Name)
		}
	}
	unknown := dispatch.UnknownTool(names)
	if slices.Contains(names, findToolsName) && c.isBuiltIn(findToolsName) {
		unknown.Message += "; " + findToolsName + " searches for others"
	}
	return protocol.Failure(made, unknown, 0)
}
