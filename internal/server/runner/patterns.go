package runner

import (
	"context"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// patternsField holds, in a run's stored setup, the tool patterns of the token that started it.
const patternsField = "toolpool_token_tools"

// ToolPatterns returns the patterns that a run keeps to, whoever drives it. With none, it may use any tool.
func ToolPatterns(run *store.Run) (patterns []string) {
	for _, pattern := range gjson.GetBytes(run.Setup, patternsField).Array() {
		patterns = append(patterns, pattern.Str)
	}
	return patterns
}

// namingOnly keeps other tools' names out of a run's errors for an unknown tool, both the model's and the stored call's.
func namingOnly(ctx context.Context, patterns []string) context.Context {
	return dispatch.WithToken(ctx, protocol.Token{Tools: patterns})
}

// keepTo limits an agent to some tools. The middleware has a name of its own, so that a program which
// knows nothing of the patterns refuses to resume the run.
func keepTo(patterns []string, config agent.Config) agent.Config {
	if len(patterns) > 0 {
		allow := agent.AllowTools(patterns, nil)
		allow.Name = "token_tools"
		config.Middleware = append([]agent.Middleware{allow}, config.Middleware...)
	}
	return config
}
