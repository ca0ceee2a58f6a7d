// Package callfile reads tool calls in the shapes that people have at hand.
//
// The input is any number of JSON values, one after another, however they are laid out. Each is
//
//   - a call: {"name", "args"}, or as a model's provider or an agent framework writes one;
//   - a line of `orchestrator calls --json`;
//   - an assistant's message, or a whole response, from any of those;
//   - {"calls": [...]}, whose "scope" and "meta" stand for those that a call lacks; or
//   - an array of these.
//
// What may be a call and is not understood is an error, and is never passed over.
package callfile

import (
	"io"
	"iter"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Entry is one call of a file. Its Args are never empty.
type Entry struct {
	protocol.ToolCall
	Priority protocol.Priority
	Scope    string
	Meta     map[string]string
	// Thread is the conversation that a line of `calls --json` belongs to.
	Thread string
	// Line is where the call starts, counting from 1.
	Line int
	// Recorded is the finished result, with its key, that a line of `calls --json` holds.
	Recorded *protocol.Result
	// ReplayOf is the key of the call that such a line repeats.
	ReplayOf protocol.Key
	// ForkOf is set if such a line has the call of a fork.
	ForkOf string
}

// Read yields the calls in r as it reaches them. An error starts with "line N: " and ends the
// sequence. Input with no calls yields nothing.
//
// Memory is bounded by maxBytes, the most that one call, message or {"calls": [...]} may take up.
// A sequence or an array of them may be of any length.
//
// Whether a tool exists and whether its arguments are sound is for the pool to say, so that one bad
// call never costs its siblings: see [protocol.ArgsFromText].
func Read(r io.Reader, maxBytes int) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		values := newScanner(r, maxBytes)
		for {
			text, line, err := values.next()
			if err == io.EOF { //nolint:errorlint // a wrapped EOF is a failed read
				return
			}
			var entries []Entry
			if err == nil {
				entries, err = entriesOf(text, line)
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range entries {
				if !yield(entry, nil) {
					return
				}
			}
		}
	}
}
