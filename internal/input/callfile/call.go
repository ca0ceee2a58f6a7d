package callfile

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const example = `{"name": "calculator", "args": {"expression": "15*8"}}`

// callOf returns the call's id and name even beside an error, if it can.
func callOf(o object, outer Entry) (Entry, error) {
	kind := kindField(o)
	if kind != "" && !isCallKind(snakeCase(kind)) {
		return Entry{}, fmt.Errorf("type %.40q is not that of a tool call, which looks like %s", kind, example)
	}
	body, err := flatten(o)
	if err != nil {
		return Entry{}, err
	}
	// A typed call came from a model, which may have left the name out: that is the pool's to refuse.
	name := body.get("name", "tool_name")
	if kind == "" && !name.Exists() {
		return Entry{}, errors.New(`this has no "name": a call looks like ` + example)
	}
	entry, err := withScope(o, outer)
	var idErr, nameErr, argsErr error
	entry.ID, idErr = textOf(`"id"`, idOf(body))
	entry.Name, nameErr = textOf(`"name"`, name)
	entry.Args, argsErr = argsOf(body)
	if err := cmp.Or(err, idErr, nameErr, argsErr); err != nil || kind == "" {
		return entry, err
	}
	return entry, checkReadyToRun(body, entry.Args)
}

// flatten puts the fields of a call's "function", or the like, beside its own.
func flatten(o object) (object, error) {
	i := slices.IndexFunc(o, func(f field) bool { return isCallKind(f.name) && f.value.IsObject() })
	if i < 0 {
		return o, nil
	}
	inner, err := objectOf(o[i].value)
	if err != nil {
		return nil, err
	}
	flat := slices.Concat(o.without(o[i].name), inner.without("type"))
	return flat, flat.checkUnique()
}

// idOf takes "id" last, since in a Responses item it names the item and call_id the call.
func idOf(o object) gjson.Result { return o.get("call_id", "tool_call_id", "tool_use_id", "id") }

// checkReadyToRun refuses a call that was saved in the middle of a stream, or after it ran.
func checkReadyToRun(o object, args json.RawMessage) error {
	status := o.get("status").Str
	argsToCome := string(args) == "{}" && (status == "in_progress" || status == "incomplete" || len(o.get("partial_json").Str) > len("{}"))
	switch {
	case argsToCome, o.get("state").Str == "input-streaming":
		return errors.New("this call's arguments were still being written: give the finished message")
	case o.get("output", "result").Exists():
		return errors.New("this call has run already, as it holds its result: remove the result to run it again")
	}
	return nil
}

func argsOf(o object) (json.RawMessage, error) {
	var args field
	for _, f := range o {
		if f.name != "args" && f.name != "arguments" && f.name != "input" {
			continue
		}
		if args.name != "" {
			return nil, fmt.Errorf("this call has both %q and %q: keep one", args.name, f.name)
		}
		args = f
	}
	switch args.value.Type {
	case gjson.Null:
		return json.RawMessage("{}"), checkNoStrayArgs(o)
	case gjson.String:
		return protocol.ArgsFromText(args.value.Str), nil
	default:
		compact := jsontext.Value(args.value.Raw)
		err := compact.Compact()
		return json.RawMessage(compact), err
	}
}

// checkNoStrayArgs keeps a tool from running with no arguments because they were put in the wrong place.
func checkNoStrayArgs(o object) error {
	if o.get("status").Exists() && o.get("key", "content").Exists() { // a line of `calls --json`
		return nil
	}
	stray := o.without("name", "tool_name", "id", "call_id", "tool_call_id", "tool_use_id", "type", "part_kind", "index",
		"key", "scope", "meta", "status", "error", "thought_signature", "extra_content")
	if len(stray) > 0 {
		return fmt.Errorf(`this call has %.40q but no "args": a call looks like %s`, stray[0].name, example)
	}
	return nil
}

// withScope returns outer's scope, meta and priority, overlaid with those of o.
func withScope(o object, outer Entry) (Entry, error) {
	scope, err := textOf(`"scope"`, o.get("scope"))
	if err != nil {
		return Entry{}, err
	}
	priority, _ := protocol.ParsePriority(o.get("priority").Str) // any other value is another program's field of that name
	entry := Entry{Scope: cmp.Or(scope, outer.Scope), Meta: maps.Clone(outer.Meta), Priority: cmp.Or(priority, outer.Priority)}
	meta := o.get("meta")
	if meta.Exists() && !meta.IsObject() {
		return Entry{}, errors.New(`"meta" must be an object, such as {"user": "u1"}`)
	}
	for key, value := range meta.ForEach {
		if value.Type == gjson.Null {
			continue
		}
		if entry.Meta == nil {
			entry.Meta = map[string]string{}
		}
		entry.Meta[strings.Clone(key.Str)], err = textOf(`each value in "meta"`, value)
		if err != nil {
			return Entry{}, err
		}
	}
	return entry, nil
}

// recordedIn returns the result in a line of `calls --json`, if the call had finished.
func recordedIn(o object, line string) (*protocol.Result, error) {
	if status := protocol.Status(o.get("status").Str); status != protocol.StatusOK && status != protocol.StatusError {
		return nil, nil
	}
	var result protocol.Result
	if err := json.Unmarshal([]byte(line), &result); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			err = fmt.Errorf("%q cannot be this %.40s", wrong.Field, wrong.Value)
		}
		return nil, fmt.Errorf("the recorded result is not as `calls --json` writes it: %w", err)
	}
	return &result, nil
}
