package agent

import (
	"context"
	"sync"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Command changes a run. The zero Command changes nothing.
type Command struct {
	Updates []Update
	// Messages join the conversation. Calls that are still open are first answered as not run.
	Messages []protocol.Message
	// Goto skips the rest of this step's hooks. Leaving open calls behind answers them as not run.
	Goto Jump
}

// Jump names a step of the loop.
type Jump string

// The steps that a Command can jump to.
const (
	ToModel Jump = "model"
	// ToTools runs the calls of the last message, which must be an assistant's with calls.
	ToTools Jump = "tools"
	// ToEnd runs the AfterAgent hooks, and ends the run.
	ToEnd Jump = "end"

	toStart Jump = "start"
)

// Issue gives a command from a wrapper or from a middleware's tool, with the context that it was
// given. It takes effect once the model's turn, or all of that turn's results, are in. The commands
// of parallel calls apply in call order. Elsewhere Issue does nothing.
func Issue(ctx context.Context, command Command) {
	if in, ok := ctx.Value(inboxKey{}).(*inbox); ok {
		in.mu.Lock()
		defer in.mu.Unlock()
		in.commands = append(in.commands, command)
	}
}

// RunFrom returns the run that called a middleware's tool, and elsewhere the zero Run.
func RunFrom(ctx context.Context) Run {
	if in, ok := ctx.Value(inboxKey{}).(*inbox); ok {
		return *in.run
	}
	return Run{}
}

type inboxKey struct{}

// inbox collects the commands issued during one model call or tool call.
type inbox struct {
	run      *Run
	mu       sync.Mutex
	commands []Command
}

func (in *inbox) attach(ctx context.Context) context.Context {
	return context.WithValue(ctx, inboxKey{}, in)
}

func (in *inbox) issued() []Command {
	in.mu.Lock()
	defer in.mu.Unlock()
	return in.commands
}
