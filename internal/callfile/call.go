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

func isCallType(kind string) bool {
	switch strings.ToLower(kind) {
	case "function", "function_call", "custom", "custom_tool_call", // OpenAI
		"tool_use",                       // Anthropic
		"tool_call", "invalid_tool_call": // LangChain
		return true
	}
	return false
}

func callOf(o object, outer Entry) (Entry, error) {
	kind := o.get("type").Str
	if kind != "" && !isCallType(kind) {
		return Entry{}, fmt.Errorf("type %.40q is not that of a tool call, which looks like %s", kind, example)
	}
	body := o
	if function, err := objectOf(o.get("function", "custom")); err == nil {
		body = function
	}
	// A typed call came from a model, which may have left the name out: that is the pool's to refuse.
	if kind == "" && !body.get("name").Exists() {
		return Entry{}, errors.New(`this has no "name": a call looks like ` + example)
	}
	entry, err := withScope(o, outer)
	var idErr, nameErr, argsErr error
	// In a Responses item, id names the item and call_id the call.
	entry.ID, idErr = textOf(`"id"`, o.get("call_id", "tool_call_id", "id"))
	entry.Name, nameErr = textOf(`"name"`, body.get("name"))
	entry.Args, argsErr = argsOf(body)
	return entry, cmp.Or(err, idErr, nameErr, argsErr)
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
	if o.get("status", "error").Exists() { // written by a program
		return nil
	}
	known := []string{"name", "id", "call_id", "tool_call_id", "type", "index", "key", "scope", "meta"}
	for _, f := range o {
		if !slices.Contains(known, f.name) {
			return fmt.Errorf(`this call has %.40q but no "args": a call looks like %s`, f.name, example)
		}
	}
	return nil
}

// withScope returns outer's scope and meta, overlaid with those of o.
func withScope(o object, outer Entry) (Entry, error) {
	scope, err := textOf(`"scope"`, o.get("scope"))
	if err != nil {
		return Entry{}, err
	}
	entry := Entry{Scope: cmp.Or(scope, outer.Scope), Meta: maps.Clone(outer.Meta)}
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
		if entry.Meta[strings.Clone(key.Str)], err = textOf(`each value in "meta"`, value); err != nil {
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
