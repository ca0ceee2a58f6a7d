package agent

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Limits bound what one run may use. Zero is no limit.
type Limits struct {
	// ModelCalls and Tokens (input and output) are checked before each turn, and fail the run.
	ModelCalls, Tokens int
	// ToolCalls denies the calls past it, in call order, and lets the model answer with what it has.
	ToolCalls int
}

// limitError says that a run may ask its model no more.
type limitError string

func (e limitError) Error() string { return string(e) }

// Limit holds a run to limits.
func Limit(limits Limits) Middleware {
	m := Middleware{Name: "limits", onlyDenies: true, BeforeModel: func(_ context.Context, run Run) (Command, error) {
		switch tokens := run.Usage.Tokens.Input + run.Usage.Tokens.Output; {
		case limits.ModelCalls > 0 && run.Usage.ModelCalls >= limits.ModelCalls:
			return Command{}, limitError(fmt.Sprintf("the run has reached its limit of %d model calls", limits.ModelCalls))
		case limits.Tokens > 0 && tokens >= limits.Tokens:
			return Command{}, limitError(fmt.Sprintf("the run has used %d tokens, and its limit is %d", tokens, limits.Tokens))
		}
		return Command{}, nil
	}}
	if limits.ToolCalls > 0 {
		m.WrapToolCall = func(ctx context.Context, req ToolRequest, next ToolHandler) (protocol.Result, error) {
			if _, index := req.Key.Position(); req.Run.Usage.ToolCalls+index >= limits.ToolCalls {
				return protocol.Result{}, protocol.Errorf(protocol.KindDenied,
					"the run has reached its limit of %d tool calls: answer with what you have", limits.ToolCalls)
			}
			return next(ctx, req)
		}
	}
	return m
}
