package script

import (
	"bytes"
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
	node = yamlfile.Resolve(node)
	if node.Kind != yaml.MappingNode {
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

// toJSON keeps the order of keys and the digits of numbers. What JSON would not read as a
// number, such as 0042, is a string.
func toJSON(node *yaml.Node) ([]byte, error) {
	node = yamlfile.Resolve(node)
	switch node.Kind {
	case yaml.MappingNode:
		return objectJSON(node)
	case yaml.SequenceNode:
		var items [][]byte
		for _, child := range node.Content {
			item, err := toJSON(child)
			if err != nil {
				return nil, err
			}
			items = append(items, item)
		}
		return fmt.Appendf(nil, "[%s]", bytes.Join(items, []byte(","))), nil
	default:
		return scalarJSON(node)
	}
}

func objectJSON(node *yaml.Node) ([]byte, error) {
	var members [][]byte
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
		value, err := toJSON(pair[1])
		if err != nil {
			return nil, err
		}
		name, _ := json.Marshal(key) // a string always encodes
		members = append(members, fmt.Appendf(nil, "%s:%s", name, value))
		seen[key] = true
	}
	return fmt.Appendf(nil, "{%s}", bytes.Join(members, []byte(","))), nil
}

func scalarJSON(node *yaml.Node) ([]byte, error) {
	text, err := scalar(node, "a value")
	switch {
	case err != nil:
		return nil, err
	case yamlfile.IsNull(node):
		text = "null"
	case node.ShortTag() == "!!bool":
		text = strings.ToLower(text)
	case !yamlfile.IsUnquoted(node) || !json.Valid([]byte(text)):
		return json.Marshal(text)
	}
	return []byte(text), nil
}
