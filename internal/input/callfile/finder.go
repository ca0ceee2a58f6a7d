package callfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxWrappers is deeper than any provider puts a call. Each level reads its text once more.
const maxWrappers = 8

// wrappers are the fields that hold one message: in a choice, in a message that LangChain saved, and
// in the responses of Bedrock and Gemini.
var wrappers = []string{"message", "data", "kwargs", "output", "content"}

// finder collects the calls in one value.
type finder struct {
	text    string
	entries []Entry
	// line is that of offset, the place in text that was visited last.
	offset, line int
	// originals is set while the rest of a message is read, after its calls have been found.
	originals callSet
	// providerCalls has the ids of the calls that the provider ran.
	providerCalls map[string]bool
}

func entriesOf(text string, line int) ([]Entry, error) {
	f := finder{text: text, line: line, providerCalls: map[string]bool{}}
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
	before := len(f.entries)
	if err := f.visitObject(o, value.Raw, outer, depth); err != nil {
		return err
	}
	if len(f.entries) > before && isCutOff(o) { // the last call may lack arguments, so it gets an error as its result
		f.entries[len(f.entries)-1].Args = json.RawMessage(`"(cut off before the message ended)"`)
	}
	return nil
}

// isCutOff reports whether a message or a choice stopped at the token limit, or is a chunk whose arguments are yet to end.
func isCutOff(o object) bool {
	metadata, _ := objectOf(o.get("response_metadata")) // most have none
	reason := slices.Concat(o, metadata).get("finish_reason", "stop_reason").Str
	unfinished := func(chunk gjson.Result) bool {
		return chunk.Get("args").Str != "" && !gjson.Valid(chunk.Get("args").Str)
	}
	return slices.Contains([]string{"length", "max_tokens"}, strings.ToLower(reason)) || slices.ContainsFunc(o.lists("tool_call_chunks"), unfinished)
}

func (f *finder) visitObject(o object, text string, outer Entry, depth int) error {
	kind, role := snakeCase(kindField(o)), o.get("role").Str
	switch {
	case isCallKind(kind): // a call, as is anything that no other case takes
	case role != "" && !slices.Contains([]string{"assistant", "model"}, strings.ToLower(role)):
		return fmt.Errorf("the role of this message is %.40q: give only the assistant's message, whose calls are to run", role)
	case role != "", kind == "ai" && !o.get("data").Exists(), o.get("tool_calls", "invalid_tool_calls").Exists():
		return f.visitMessage(o, outer, depth)
	case o.get("name").Exists():
	case o.get("calls").Exists():
		outer, err := withScope(o, outer)
		if err != nil {
			return err
		}
		return visitor(f.visit).each(o.lists("calls"), outer, depth)
	case o.get("choices", "candidates").Exists():
		choices := o.lists("choices", "candidates")
		if len(choices) > 1 {
			return fmt.Errorf("this response has %d choices: keep the one whose calls are to run", len(choices))
		}
		return visitor(f.visit).each(choices, outer, depth)
	case o.get("output").IsArray():
		return visitor(f.visitPart).each(o.lists("output"), outer, depth)
	case o.get("content", "parts").IsArray():
		return f.visitMessage(o, outer, depth)
	case o.get(wrappers...).IsObject():
		return f.visit(o.get(wrappers...), outer, depth+1)
	case isProseKind(kind), len(o) == 1 && o[0].name == "text":
		return f.checkNoHiddenCall(o)
	}
	return f.addCall(o, text, outer)
}

func (f *finder) addCall(o object, text string, outer Entry) error {
	if o.get("provider_executed").Bool() {
		return nil
	}
	entry, err := callOf(o, outer)
	switch {
	case f.originals.has(entry): // a copy may be incomplete
		return nil
	case err != nil:
		return err
	case f.originals != nil:
		return fmt.Errorf("the call to %.64q is not among those that this message has elsewhere: put them all in one list", entry.Name)
	}
	entry.Line, entry.ReplayOf = f.line, protocol.Key(o.get("replay_of").Str)
	if o.get("key").Exists() { // elsewhere it is another program's field of that name
		entry.Thread, entry.ForkOf = o.get("thread").Str, o.get("fork_of").Str
	}
	entry.Recorded, err = recordedIn(o, text)
	f.entries = append(f.entries, entry)
	return err
}

// visitor is visit or visitPart.
type visitor func(value gjson.Result, outer Entry, depth int) error

// each visits the values that something at depth holds.
func (visit visitor) each(values []gjson.Result, outer Entry, depth int) error {
	for _, value := range values {
		if err := visit(value, outer, depth+1); err != nil {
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
