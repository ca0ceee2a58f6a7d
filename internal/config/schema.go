package config

import (
	"encoding/json"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
)

// schema reads a JSON Schema that is written as YAML.
func schema(n node) json.RawMessage {
	if n.yaml.Kind != yaml.MappingNode {
		n.expected("a JSON Schema, such as {type: object}")
		return nil
	}
	var expanded json.RawMessage
	if !n.file.clean(func() { expanded = appendJSON(nil, n, text) }) {
		return nil
	}
	if _, err := args.Compile(expanded); err == nil {
		return expanded
	}
	// The compiler quotes values, so the error to show is that of the schema as it is written.
	if _, err := args.Compile(appendJSON(nil, n, func(n node) string { return n.yaml.Value })); err != nil {
		n.fail("%v", err)
	} else {
		n.fail("it is not a valid JSON Schema once its variables are expanded")
	}
	return nil
}

// appendJSON keeps the order of keys, which models follow, and the digits of numbers.
func appendJSON(out []byte, n node, text func(node) string) []byte {
	switch n.yaml.Kind {
	case yaml.MappingNode:
		out = append(out, '{')
		for i, e := range n.entries() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(append(appendString(out, e.name), ':'), e.value, text)
		}
		return append(out, '}')
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range n.items() {
			if i > 0 {
				out = append(out, ',')
			}
			out = appendJSON(out, item, text)
		}
		return append(out, ']')
	default:
		return appendScalar(out, n, text)
	}
}

func appendScalar(out []byte, n node, text func(node) string) []byte {
	switch n.yaml.ShortTag() {
	case "!!null":
		return append(out, "null"...)
	case "!!bool", "!!int", "!!float":
		if json.Valid([]byte(n.yaml.Value)) {
			return append(out, n.yaml.Value...)
		}
		var value any
		if n.yaml.Decode(&value) == nil && !leadingZero.MatchString(n.yaml.Value) {
			if encoded, err := json.Marshal(value); err == nil {
				return append(out, encoded...)
			}
		}
		n.expected("a number as JSON writes it, or text in quotes")
		return out
	default:
		return appendString(out, text(n))
	}
}

// leadingZero finds the likes of 0042, which YAML would silently read as octal.
var leadingZero = regexp.MustCompile(`^[+-]?0[0-9]`)

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
