package anthropic

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// thought is a block that must go back unchanged and in its place. Message.Raw is a list of them.
type thought struct {
	// AfterText and AfterCalls count the bytes of text and the calls that came before the block.
	AfterText  int             `json:"after_text,omitempty"`
	AfterCalls int             `json:"after_calls,omitempty"`
	Block      json.RawMessage `json:"block"`
}

// assistantBlocks takes text and calls from the message, which a middleware may have changed,
// and sets the thoughts between them.
func assistantBlocks(m provider.Message) (blocks []any) {
	var thoughts []thought
	_ = json.Unmarshal(m.Raw, &thoughts) // most turns have none
	var text, calls int
	for _, t := range append(thoughts, thought{AfterText: len(m.Text), AfterCalls: len(m.Calls)}) {
		end := min(max(t.AfterText, text), len(m.Text))
		for end < len(m.Text) && !utf8.RuneStart(m.Text[end]) {
			end++
		}
		blocks, text = appendText(blocks, m.Text[text:end]), end
		for ; calls < min(t.AfterCalls, len(m.Calls)); calls++ {
			blocks = append(blocks, callBlock(m.Calls[calls]))
		}
		if t.Block != nil {
			blocks = append(blocks, t.Block)
		}
	}
	return blocks
}

func callBlock(call protocol.ToolCall) object {
	return object{"type": "tool_use", "id": call.ID, "name": call.Name, "input": call.Args}
}
