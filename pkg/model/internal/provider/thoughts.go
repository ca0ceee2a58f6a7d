package provider

import (
	"encoding/json"
	"slices"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Thought is a block that must go back to its model unchanged and in its place, such as signed
// reasoning. For the Messages and Responses APIs, Message.Raw is a list of them.
type Thought struct {
	// AfterText and AfterCalls count the bytes of text and the calls that came before the block.
	AfterText  int             `json:"after_text,omitempty"`
	AfterCalls int             `json:"after_calls,omitempty"`
	Block      json.RawMessage `json:"block,omitempty"`
	// Restart, in place of a block, says that the server refused the reasoning of earlier turns. This
	// turn's reasoning is bound to a conversation without it, so it is left out from here on.
	Restart bool `json:"restart,omitempty"`
}

// Raw returns the form in which a turn's thoughts are stored, or nil if there are none.
func Raw(thoughts []Thought) json.RawMessage {
	if len(thoughts) == 0 {
		return nil
	}
	raw, _ := json.Marshal(thoughts) // every block is from a valid event
	return raw
}

// thoughtsOf reports false for the state of Chat Completions, which has another form.
func thoughtsOf(raw json.RawMessage) (thoughts []Thought, ok bool) {
	ok = len(raw) == 0 || json.Unmarshal(raw, &thoughts) == nil
	return thoughts, ok
}

func markRestart(raw json.RawMessage) json.RawMessage {
	if thoughts, ok := thoughtsOf(raw); ok {
		return Raw(append(thoughts, Thought{Restart: true}))
	}
	return raw
}

// lastRestart returns the position of the first message whose reasoning the server still takes.
func (e Endpoint) lastRestart(messages []protocol.Message) int {
	for i, m := range slices.Backward(messages) {
		thoughts, _ := thoughtsOf(m.Raw)
		if m.Model == e.Name() && slices.ContainsFunc(thoughts, func(t Thought) bool { return t.Restart }) {
			return i
		}
	}
	return 0
}

// Piece is some of a turn's text, one of its calls, or one of its thoughts' blocks.
type Piece struct {
	Text  string
	Call  *protocol.ToolCall
	Block json.RawMessage
}

// Pieces returns an assistant's turn in the order in which it was written. It takes text and calls
// from the message, which a middleware may have changed, and sets the thoughts between them.
func (m Message) Pieces() (pieces []Piece) {
	thoughts, _ := thoughtsOf(m.Raw)
	var text, calls int
	for _, t := range append(thoughts, Thought{AfterText: len(m.Text), AfterCalls: len(m.Calls)}) {
		end := min(max(t.AfterText, text), len(m.Text))
		for end < len(m.Text) && !utf8.RuneStart(m.Text[end]) {
			end++
		}
		if end > text {
			pieces = append(pieces, Piece{Text: m.Text[text:end]})
		}
		text = end
		for ; calls < min(t.AfterCalls, len(m.Calls)); calls++ {
			pieces = append(pieces, Piece{Call: &m.Calls[calls]})
		}
		if t.Block != nil {
			pieces = append(pieces, Piece{Block: t.Block})
		}
	}
	return pieces
}
