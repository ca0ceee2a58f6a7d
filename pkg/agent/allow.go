package agent

import (
	"context"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// AllowTools offers the model only the tools that the patterns allow, as middleware.Allow takes
// them, and denies a call to any other.
func AllowTools(allow, deny []string) Middleware {
	return Middleware{
		Name: "allow_tools",
		WrapModelCall: func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error) {
			req.Tools = slices.DeleteFunc(slices.Clone(req.Tools), func(spec protocol.ToolSpec) bool {
				return !middleware.Allowed(spec.Name, allow, deny)
			})
			return next(ctx, req)
		},
		WrapToolCall: func(ctx context.Context, req ToolRequest, next ToolHandler) (protocol.Result, error) {
			if !middleware.Allowed(req.Call.Name, allow, deny) {
				return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "this agent may not use it")
			}
			return next(ctx, req)
		},
	}
}
