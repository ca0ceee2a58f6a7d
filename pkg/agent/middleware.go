package agent

import (
	"context"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Middleware takes part in a run. All but Name is optional.
//
// Before hooks run first to last, wrappers nest with the first outermost, and After hooks run last
// to first. A step that was not stored runs again on resume, hooks and all.
type Middleware struct {
	// Name is stored with a run, which then resumes only with middleware of that name.
	// ToolSearch and ReadResults are exceptions: a run can go on without them.
	Name string
	// Tools run in the orchestrator, outside the gate. They may run again on resume, so must be safe to repeat.
	Tools []*tools.Tool

	BeforeAgent Hook
	BeforeModel Hook
	// WrapModelCall may call next any number of times. Its error fails the run.
	WrapModelCall func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error)
	AfterModel    Hook
	// WrapToolCall runs for each of a turn's calls concurrently, and may call next any number of
	// times. An error of its own becomes the call's result. An error from next, as when the call
	// awaits approval, leaves the call for a resume, whatever the wrapper returns. A call is ended
	// when the context given to next ends, or when the wrapper returns without waiting for it.
	//
	// Calls are submitted in call order, unless a wrapper takes over 100 ms to call next. Even then, a
	// call to a tool with a serial key waits up to 10 s for the earlier calls to such tools.
	WrapToolCall func(ctx context.Context, req ToolRequest, next ToolHandler) (protocol.Result, error)
	AfterAgent   Hook

	// builtIn says that Tools reach nothing outside the run, so AllowTools leaves them alone.
	builtIn bool
	// dispensable says that a run can go on without this middleware, and so does not store its Name.
	dispensable bool
	// onlyDenies says that WrapToolCall makes a call at most once, and passes its result on as it is.
	onlyDenies bool
	// allows is set by AllowTools, and search by ToolSearch.
	allows func(tool string) bool
	search *Searching
}

// Hook looks at a run between steps. Its error fails the run, which can then be resumed.
type Hook func(ctx context.Context, run Run) (Command, error)

// Run is a run as middleware sees it. It is read-only: a Command changes it.
type Run struct {
	ID, Thread string
	Scope      string
	Meta       map[string]string
	// Messages is the conversation, with the thread's earlier runs. A large result of theirs has only what the model
	// is shown. With Summarize, it may start at the run in which a summary ends.
	Messages []protocol.Message
	// Turns counts this run's model turns so far.
	Turns int
	State States
	Usage protocol.Usage
}

// ModelRequest is passed by value: change a copy, and replace its slices instead of writing into them.
type ModelRequest struct {
	model.Request
	Model model.Model
	Run   Run
}

// ModelHandler asks the request's model for a turn.
type ModelHandler func(ctx context.Context, req ModelRequest) (protocol.Message, error)

// ToolRequest is one of the model's calls. A wrapper may change the Call's name and arguments,
// which are not yet coerced or checked against the tool's schema.
type ToolRequest struct {
	Call protocol.ToolCall
	// Key is that of the call's first submission.
	Key protocol.Key
	// Spec is zero if the tool is unknown.
	Spec protocol.ToolSpec
	Run  Run
}

// ToolHandler runs a call. A tool's failure is a Result, not an error.
type ToolHandler func(ctx context.Context, req ToolRequest) (protocol.Result, error)

// wrap puts a middleware's wrapper, if it has one, around a ModelHandler or a ToolHandler.
func wrap[Req, Res any, H ~func(context.Context, Req) (Res, error)](next H, wrapper func(context.Context, Req, H) (Res, error)) H {
	if wrapper == nil {
		return next
	}
	return func(ctx context.Context, req Req) (Res, error) { return wrapper(ctx, req, next) }
}
