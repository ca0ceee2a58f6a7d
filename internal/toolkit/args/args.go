// Package args checks, coerces and canonicalises the JSON arguments of tool calls.
// No number passes through a float, and no function changes the bytes that it is given.
package args

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Object returns raw as a JSON object, or an invalid_args error. Nothing and null become {},
// and a JSON string that holds an object is unwrapped. Broken JSON is never repaired, and a
// name that occurs twice is refused, since two readers could see different values.
func Object(raw json.RawMessage) (json.RawMessage, error) {
	raw = unwrap(raw)
	if err := scan(raw); err != nil {
		return nil, unreadable(err)
	}
	if raw[0] != '{' {
		return nil, notAnObject(raw)
	}
	return raw, nil
}

// Canonical returns raw in a form that is the same however it is spaced, escaped or ordered.
// Numbers stay as they are written.
func Canonical(raw json.RawMessage) ([]byte, error) {
	out, err := jsontext.AppendFormat(nil, unwrap(raw), jsontext.ReorderRawObjects(true))
	if err != nil {
		return nil, unreadable(err)
	}
	return out, nil
}

// unwrap returns the text that stands for the arguments, which is never empty.
func unwrap(raw []byte) []byte {
	raw = bytes.TrimSpace(raw)
	if len(raw) > 0 && raw[0] == '"' {
		if inner, err := jsontext.AppendUnquote(nil, raw); err == nil {
			raw = bytes.TrimSpace(inner)
		}
	}
	if len(raw) == 0 || string(raw) == "null" {
		return []byte("{}")
	}
	return raw
}

func unreadable(err error) error {
	return invalid("the arguments must be one JSON object: " + explain(err))
}

func notAnObject(raw []byte) error {
	return invalid(fmt.Sprintf(`the arguments must be a JSON object, such as {"name": "value"}, not %s`, cut(string(raw), maxQuoted)))
}

func invalid(message string) error {
	return &protocol.Error{Kind: protocol.KindInvalidArgs, Message: message, NoEffect: true}
}
