package callfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxWrappers is deeper than any provider puts a call. Each level reads its text once more.
const maxWrappers = 8

// finder collects the calls in one value.
type finder struct {
	text    string
	entries []Entry
	// line is that of offset, the place in text that was visited last.
	offset, line int
}

func entriesOf(text string, line int) ([]Entry, error) {
	f := finder{text: text, line: line}
	if err := f.visit(gjson.Parse(text), Entry{}, 0); err != nil {
		return nil, fmt.Errorf("line %d: %w", f.line, err)
	}
	return f.entries, nil
}

// visit takes value for a call, or else for something that holds calls. outer has the scope and meta around it.
func (f *finder) visit(value gjson.Result, outer Entry, depth int) error {
	f.moveTo(value.Index)
	if depth > maxWrappers {
		return errors.New("the calls are wrapped too deeply: give one assistant message, or the calls themselves")
	}
	o, err := objectOf(value)
	if err != nil {
		return err
	}
	inner, isWrapper, err := unwrap(o)
	if err != nil {
		return err
	}
	if !isWrapper {
		entry, err := callOf(o, outer)
		if err != nil {
			return err
		}
		entry.Line, entry.ReplayOf = f.line, protocol.Key(o.get("replay_of").Str)
		if entry.Recorded, err = recordedIn(o, value.Raw); err != nil {
			return err
		}
		f.entries = append(f.entries, entry)
		return nil
	}
	if o.get("calls").Exists() {
		if outer, err = withScope(o, outer); err != nil {
			return err
		}
	}
	for _, value := range inner {
		if err := f.visit(value, outer, depth+1); err != nil {
			return err
		}
	}
	return nil
}

func (f *finder) moveTo(offset int) {
	if offset >= f.offset {
		f.line += strings.Count(f.text[f.offset:offset], "\n")
	} else {
		f.line -= strings.Count(f.text[offset:f.offset], "\n")
	}
	f.offset = offset
}

// unwrap returns what a batch, a response or a message holds. Anything else is for callOf to judge.
func unwrap(o object) (inner []gjson.Result, isWrapper bool, err error) {
	kind, role := o.get("type").Str, o.get("role").Str
	switch {
	case isCallType(kind):
		return nil, false, nil
	case role != "" && !strings.EqualFold(role, "assistant"):
		return nil, false, fmt.Errorf("the role of this message is %.40q: give only the assistant's message, whose calls are to run", role)
	case role != "", kind == "ai" && !o.get("data").Exists(), o.get("tool_calls", "invalid_tool_calls").Exists():
		return callsOfMessage(o), true, nil
	case o.get("name").Exists():
		return nil, false, nil
	case o.get("calls").Exists():
		return elements(o.get("calls")), true, nil
	case o.get("choices").Exists():
		if inner = elements(o.get("choices")); len(inner) > 1 {
			return nil, false, fmt.Errorf("this response has %d choices: keep the one whose calls are to run", len(inner))
		}
		return inner, true, nil
	case o.get("output", "content").IsArray():
		return callBlocks(o.get("output", "content")), true, nil
	case o.get("message", "data", "kwargs").IsObject(): // a choice, and LangChain's two ways to save a message
		return elements(o.get("message", "data", "kwargs")), true, nil
	}
	isProse := slices.Contains([]string{"text", "thinking", "redacted_thinking", "reasoning"}, kind)
	return nil, isProse, nil
}

// callsOfMessage prefers tool_calls, since LangChain keeps a second copy of each call in the content.
func callsOfMessage(o object) []gjson.Result {
	if calls := slices.Concat(elements(o.get("tool_calls")), elements(o.get("invalid_tool_calls"))); len(calls) > 0 {
		return calls
	}
	if calls := o.get("calls", "function_call"); calls.Exists() {
		return elements(calls)
	}
	return callBlocks(o.get("content"))
}

// callBlocks leaves out text, reasoning and the tools that a provider ran itself.
func callBlocks(blocks gjson.Result) []gjson.Result {
	return slices.DeleteFunc(elements(blocks), func(block gjson.Result) bool {
		o, err := objectOf(block)
		return err != nil || !isCallType(o.get("type").Str)
	})
}

// elements takes a lone value for a list of one, as PowerShell writes such a list.
func elements(list gjson.Result) (all []gjson.Result) {
	if list.Exists() && !list.IsArray() {
		return []gjson.Result{list}
	}
	for _, element := range list.ForEach {
		all = append(all, element)
	}
	return all
}
