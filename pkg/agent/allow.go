package agent

import (
	"context"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// AllowTools offers the model only the tools that the patterns allow, as middleware.Allow takes
// them, and denies a call to any other. The tools of this package's own middleware, such as
// find_tools, need no pattern.
func AllowTools(allow, deny []string) Middleware {
	allows := func(tool string) bool { return middleware.Allowed(tool, allow, deny) }
	mayUse := func(ctx context.Context, tool string) bool {
		d := driverFrom(ctx)
		return allows(tool) || d != nil && d.isBuiltIn(tool)
	}
	return Middleware{
		Name: "allow_tools", allows: allows, onlyDenies: true,
		WrapModelCall: func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error) {
			req.Tools = slices.DeleteFunc(slices.Clone(req.Tools), func(spec protocol.ToolSpec) bool {
				return !mayUse(ctx, spec.Name)
			})
			return next(ctx, req)
		},
		WrapToolCall: func(ctx context.Context, req ToolRequest, next ToolHandler) (protocol.Result, error) {
			if !mayUse(ctx, req.Call.Name) {
				return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "this agent may not use it")
			}
			return next(ctx, req)
		},
	}
}

// isBuiltIn reports whether a name means one of the tools that this package provides.
func (d *driver) isBuiltIn(tool string) bool {
	return d.builtIn[tool] || tool == findToolsName && !d.hasOtherFindTools()
}

// usableSpecs is specs without the tools that an AllowTools forbids.
func (d *driver) usableSpecs(ctx context.Context) ([]protocol.ToolSpec, error) {
	specs, err := d.specs(ctx)
	return slices.DeleteFunc(specs, func(spec protocol.ToolSpec) bool {
		forbids := func(m Middleware) bool { return m.allows != nil && !m.allows(spec.Name) }
		return !d.isBuiltIn(spec.Name) && slices.ContainsFunc(d.config.Middleware, forbids)
	}), err
}
