// Package script is a model that plays prepared turns, for trying and testing an agent without a key.
// A script holds only the model's side: the tools really run, and its text can quote their results.
package script

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/summarized"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Turn is one assistant message.
type Turn struct {
	// Say is the text. In it {{prompt}} is the user's last message, {{results}} the results of the
	// turn before, one a line, and {{result ID}} the result of the earlier call with that id.
	Say string
	// Calls are the tools to ask for. A call with no id gets one.
	Calls []protocol.ToolCall
}

// Model plays a script from its start after each user message. It finds its place by counting the
// assistant messages since then, so one Model serves concurrent and resumed runs.
type Model struct {
	name  string
	turns []Turn
}

// New returns a model that plays the given turns.
func New(turns ...Turn) *Model {
	return &Model{name: "script:inline", turns: slices.Clone(turns)}
}

// Name is "script:" and the path of the file, or "script:inline".
func (m *Model) Name() string { return m.name }

// Generate returns the next turn. To ask for a turn past the last is an error, unless a late
// result has just come. Then it plays the last turn again, if that has no calls.
func (m *Model) Generate(ctx context.Context, req model.Request) (protocol.Message, error) {
	if err := ctx.Err(); err != nil {
		return protocol.Message{}, err
	}
	past := sinceLastPrompt(summarized.Restore(ctx, req.Messages))
	n := len(past.results)
	if last := len(m.turns) - 1; n > last && last >= 0 && len(m.turns[last].Calls) == 0 && req.Messages[len(req.Messages)-1].Late {
		n = last
	}
	if n >= len(m.turns) {
		return protocol.Message{}, m.errorf("the script has no turn %d: end it with a turn that has say and no calls", n+1)
	}
	text, err := past.fill(m.turns[n].Say, m.turns[:n])
	if err != nil {
		return protocol.Message{}, m.errorf("turn %d: %v", n+1, err)
	}
	message := protocol.Message{Role: protocol.RoleAssistant, Model: m.name, Content: text}
	for i, call := range m.turns[n].Calls {
		call.ID = cmp.Or(call.ID, fmt.Sprintf("call_%d_%d", n+1, i+1))
		call.Args = protocol.ArgsFromText(string(call.Args))
		message.Calls = append(message.Calls, call)
	}
	for word := range strings.SplitAfterSeq(text, " ") {
		if req.OnText != nil && word != "" {
			req.OnText(word)
		}
	}
	return message, nil
}

func (m *Model) errorf(format string, a ...any) error {
	return &model.Error{Model: m.name, Message: fmt.Sprintf(format, a...)}
}
