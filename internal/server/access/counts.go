package access

import (
	"context"
	"net/http"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Specs returns the tools on offer that the principal may use.
func (p *Pool) Specs(ctx context.Context) ([]protocol.ToolSpec, error) {
	specs, err := p.pool.Specs(ctx)
	return slices.DeleteFunc(specs, func(spec protocol.ToolSpec) bool { return !p.who.MayUse(spec.Name) }), err
}

// Spec returns a tool's spec, which is zero unless the pool has the tool and the principal may use it.
func (p *Pool) Spec(ctx context.Context, name string) (protocol.ToolSpec, error) {
	catalog, err := p.store.Config.Read(ctx)
	if err != nil || !p.who.MayUse(name) {
		return protocol.ToolSpec{}, err
	}
	return catalog.Tools[name], nil
}

// Tools returns the known tools that the principal may use. Their counts are of the calls that it can read.
func (p *Pool) Tools(ctx context.Context) ([]pool.ToolInfo, error) {
	tools, err := p.pool.Tools(ctx)
	tools = slices.DeleteFunc(tools, func(tool pool.ToolInfo) bool { return !p.who.MayUse(tool.Name) })
	reads := p.who.Has(protocol.RightRead)
	if err != nil || reads && !p.scoped() {
		return tools, err
	}
	var counts map[scopeTool]tally
	if reads && slices.ContainsFunc(tools, func(tool pool.ToolInfo) bool { return tool.Backlog+tool.Running+tool.Parked > 0 }) {
		counts, err = p.census.read(ctx)
	}
	for i := range tools {
		tool, own := &tools[i], counts[scopeTool{p.who.Scope, tools[i].Name}]
		tool.Backlog, tool.Running, tool.Parked, tool.OldestWaitMS, tool.WaitsFor = own.backlog, own.running, own.parked, 0, nil
		if own.backlog > 0 {
			tool.OldestWaitMS = protocol.Milliseconds(p.Now().Sub(own.oldest))
		}
	}
	return tools, err
}

// Info is a pool.Info, or for a scoped token only the fields that count nothing.
func (p *Pool) Info(ctx context.Context) (any, error) {
	info, err := p.pool.Info(ctx)
	if p.scoped() {
		return map[string]any{"name": info.Name, "settings": info.Settings, "format": info.Format}, err
	}
	return info, err
}

// Workers returns the live workers. Their busy slots are every tenant's.
func (p *Pool) Workers(ctx context.Context) ([]protocol.WorkerInfo, error) {
	if err := p.checkUnscoped(); err != nil {
		return nil, err
	}
	return p.pool.Workers(ctx)
}

// ServeMetrics answers with the metrics, which count every tenant's calls.
func (p *Pool) ServeMetrics(w http.ResponseWriter, r *http.Request) error {
	if err := p.checkUnscoped(); err != nil {
		return err
	}
	p.metrics.ServeHTTP(w, r)
	return nil
}

func (p *Pool) checkUnscoped() error {
	if p.scoped() {
		return auth.Forbid("this tells of the whole pool, and token %s is for one scope", p.who.Name)
	}
	return nil
}
