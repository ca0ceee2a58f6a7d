package placeholder

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"strconv"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Values is what one call offers to templates.
type Values struct {
	args     map[string]json.RawMessage
	call     protocol.Call
	callback string
	secret   func(name string) (string, error)
}

// Value is what one placeholder stands for.
type Value struct {
	Name string
	// Text is a string's characters, or else the JSON. JSON is compact, and keeps a number's digits.
	Text string
	JSON json.RawMessage
}

// MissingError says that a call has no value for a placeholder.
// A null argument and an empty scope or meta value count as missing.
type MissingError struct{ Name string }

func (e *MissingError) Error() string {
	if isArgument(e.Name) {
		return e.Name + ": is required"
	}
	return "the tool needs {{" + e.Name + "}}, which the caller did not set"
}

// IsAbsent reports whether err only says that an argument was not given. A missing scope or meta
// value stays an error: leaving it out could widen what a call reaches.
func IsAbsent(err error) bool {
	missing, ok := errors.AsType[*MissingError](err)
	return ok && isArgument(missing.Name)
}

// NewValues offers args, a JSON object, and the run, thread, scope and meta of call.
func NewValues(args json.RawMessage, call protocol.Call) (Values, error) {
	values := Values{call: call}
	if len(args) > 0 && json.Unmarshal(args, &values.args) != nil {
		return Values{}, protocol.Errorf(protocol.KindInvalidArgs, "the arguments must be a JSON object")
	}
	return values, nil
}

func (v Values) expand(name string, escape Escape) (string, error) {
	if IsSecret(name) {
		return v.expandSecret(name, escape)
	}
	value, ok := v.lookup(name)
	if !ok {
		return "", &MissingError{Name: name}
	}
	return escape(value)
}

func (v Values) lookup(name string) (Value, bool) {
	if isArgument(name) {
		return v.argument(name)
	}
	if name == callbackName {
		return Value{Name: name, Text: v.callback, JSON: json.RawMessage(strconv.Quote(v.callback))}, v.callback != ""
	}
	text := v.call.Scope
	if key, ok := strings.CutPrefix(name, metaPrefix); ok {
		text = v.call.Meta[key]
	} else if name == runName {
		text = v.call.Key.Run()
	} else if name == threadName {
		text = cmp.Or(v.call.Thread, v.call.Key.Run())
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return Value{Name: name, Text: text, JSON: quoted}, text != ""
}

func (v Values) argument(name string) (Value, bool) {
	var compact bytes.Buffer
	if json.Compact(&compact, v.args[name]) != nil || compact.String() == "null" {
		return Value{}, false
	}
	value := Value{Name: name, JSON: compact.Bytes()}
	if json.Unmarshal(value.JSON, &value.Text) != nil {
		value.Text = compact.String()
	}
	return value, true
}
