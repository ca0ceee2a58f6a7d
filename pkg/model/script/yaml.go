package script

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
)

// mistake starts with its line, to follow the path and a colon.
func mistake(node *yaml.Node, format string, a ...any) error {
	return fmt.Errorf("%d: %s", node.Line, fmt.Sprintf(format, a...))
}

// fields returns a map's values, but for null ones, by key in lower case. Only the known keys may occur.
func fields(node *yaml.Node, what string, known ...string) (map[string]*yaml.Node, error) {
	if node = yamlfile.Resolve(node); node.Kind != yaml.MappingNode {
		return nil, mistake(node, "%s must be a map with %s", what, strings.Join(known, ", "))
	}
	values := map[string]*yaml.Node{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, value := strings.ToLower(pair[0].Value), yamlfile.Resolve(pair[1])
		switch {
		case !slices.Contains(known, key):
			return nil, mistake(pair[0], "unknown key %.80q: %s has %s", key, what, strings.Join(known, ", "))
		case values[key] != nil:
			return nil, mistake(pair[0], "%s is given twice", key)
		case !yamlfile.IsNull(value):
			values[key] = value
		}
	}
	return values, nil
}

func list(node *yaml.Node, what string) ([]*yaml.Node, error) {
	switch {
	case node == nil:
		return nil, nil
	case node.Kind != yaml.SequenceNode:
		return nil, mistake(node, "%s must be a list: start each entry with a dash", what)
	}
	return node.Content, nil
}

// scalar returns a value as it is written, whatever type YAML gives it.
func scalar(node *yaml.Node, what string) (string, error) {
	switch {
	case node == nil:
		return "", nil
	case node.Kind != yaml.ScalarNode:
		return "", mistake(node, "%s must be text: put it in quotes if it starts with { or [", what)
	case node.Style&yaml.TaggedStyle != 0:
		return "", mistake(node, "a script takes no YAML tags: put text that starts with ! in quotes")
	}
	return node.Value, nil
}

// appendJSON keeps the order of keys and the digits of numbers. What JSON would not read as a
// number, such as 0042, is a string.
func appendJSON(out []byte, node *yaml.Node) (_ []byte, err error) {
	switch node = yamlfile.Resolve(node); node.Kind {
	case yaml.MappingNode:
		return appendObject(out, node)
	case yaml.SequenceNode:
		out = append(out, '[')
		for i, item := range node.Content {
			if out, err = appendJSON(separate(out, i), item); err != nil {
				return nil, err
			}
		}
		return append(out, ']'), nil
	default:
		return appendScalar(out, node)
	}
}

func appendObject(out []byte, node *yaml.Node) ([]byte, error) {
	out = append(out, '{')
	seen := map[string]bool{}
	for pair := range slices.Chunk(node.Content, 2) {
		key, err := scalar(yamlfile.Resolve(pair[0]), "a key")
		switch {
		case err != nil:
			return nil, err
		case pair[0].ShortTag() == "!!merge":
			return nil, mistake(pair[0], "a script merges no maps with <<: write the keys out")
		case seen[key]:
			return nil, mistake(pair[0], "%.80q is given twice", key)
		}
		if out, err = appendJSON(append(appendString(separate(out, len(seen)), key), ':'), pair[1]); err != nil {
			return nil, err
		}
		seen[key] = true
	}
	return append(out, '}'), nil
}

func appendScalar(out []byte, node *yaml.Node) ([]byte, error) {
	text, err := scalar(node, "a value")
	switch plain := node.Style == 0; {
	case yamlfile.IsNull(node):
		text = "null"
	case node.ShortTag() == "!!bool":
		text = strings.ToLower(text)
	case !plain || !json.Valid([]byte(text)):
		return appendString(out, text), err
	}
	return append(out, text...), err
}

// separate puts a comma before every item but the first.
func separate(out []byte, index int) []byte {
	if index == 0 {
		return out
	}
	return append(out, ',')
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
