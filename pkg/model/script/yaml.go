package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/goccy/go-yaml"
	"github.com/goccy/go-yaml/ast"
	"github.com/goccy/go-yaml/lexer"
	"github.com/goccy/go-yaml/parser"
	"github.com/goccy/go-yaml/token"
)

// Every error in this file starts with its line, to follow the path and a colon.

func mistake(node ast.Node, format string, a ...any) error {
	return fmt.Errorf("%d: %s", node.GetToken().Position.Line, fmt.Sprintf(format, a...))
}

// parse returns the root of the file's one document.
func parse(text string) (ast.Node, error) {
	// The lexer miscounts lines after a comment that ends in CRLF.
	tokens := lexer.Tokenize(strings.ReplaceAll(text, "\r\n", "\n"))
	if err := checkLimits(tokens); err != nil {
		return nil, err
	}
	file, err := parser.Parse(tokens, 0)
	if syntax, ok := errors.AsType[yaml.Error](err); ok && syntax.GetToken() != nil {
		return nil, fmt.Errorf("%d: not valid YAML: %s", syntax.GetToken().Position.Line, syntax.GetMessage())
	} else if err != nil {
		return nil, fmt.Errorf("1: not valid YAML: %w", err)
	}
	docs := slices.DeleteFunc(file.Docs, func(doc *ast.DocumentNode) bool { return doc.Body == nil })
	switch len(docs) {
	case 0:
		return nil, errors.New("1: the script is empty: list at least one turn under turns")
	case 1:
		return docs[0].Body, nil
	}
	return nil, mistake(docs[1].Body, "a script is one YAML document: remove the --- above")
}

// fields returns a map's values, but for null ones, by key in lower case. Only the known keys may occur.
func fields(node ast.Node, what string, known ...string) (map[string]ast.Node, error) {
	mapping, ok := node.(*ast.MappingNode)
	if !ok {
		return nil, mistake(node, "%s must be a map with %s", what, strings.Join(known, ", "))
	}
	values := map[string]ast.Node{}
	for _, pair := range mapping.Values {
		key := strings.ToLower(pair.Key.GetToken().Value)
		switch {
		case !slices.Contains(known, key):
			return nil, mistake(pair.Key, "unknown key %.80q: %s has %s", key, what, strings.Join(known, ", "))
		case values[key] != nil:
			return nil, mistake(pair.Key, "%s is given twice", key)
		case pair.Value.Type() != ast.NullType:
			values[key] = pair.Value
		}
	}
	return values, nil
}

func list(node ast.Node, what string) ([]ast.Node, error) {
	switch node := node.(type) {
	case nil:
		return nil, nil
	case *ast.SequenceNode:
		return node.Values, nil
	}
	return nil, mistake(node, "%s must be a list: start each entry with a dash", what)
}

// scalar returns a value as it is written, whatever type YAML gives it.
func scalar(node ast.Node, what string) (string, error) {
	switch node := node.(type) {
	case nil:
		return "", nil
	case *ast.LiteralNode:
		return node.Value.Value, nil
	case ast.ScalarNode:
		return node.GetToken().Value, nil
	}
	return "", mistake(node, "%s must be text: put it in quotes if it starts with { or [", what)
}

// appendJSON keeps the order of keys and the digits of numbers. What JSON would not read as a
// number, such as 0042, is a string.
func appendJSON(out []byte, node ast.Node) (_ []byte, err error) {
	switch node := node.(type) {
	case *ast.MappingNode:
		return appendAll(out, "{}", node.Values)
	case *ast.SequenceNode:
		return appendAll(out, "[]", node.Values)
	case *ast.MappingValueNode:
		key, err := scalar(node.Key, "a key")
		if err != nil {
			return nil, err
		}
		return appendJSON(append(appendString(out, key), ':'), node.Value)
	case *ast.NullNode:
		return append(out, "null"...), nil
	case *ast.BoolNode:
		return fmt.Append(out, node.Value), nil
	}
	text, err := scalar(node, "a value")
	quoted := slices.Contains([]token.Type{token.SingleQuoteType, token.DoubleQuoteType, token.LiteralType, token.FoldedType}, node.GetToken().Type)
	if !quoted && json.Valid([]byte(text)) {
		return append(out, text...), err
	}
	return appendString(out, text), err
}

func appendAll[N ast.Node](out []byte, brackets string, nodes []N) (_ []byte, err error) {
	out = append(out, brackets[0])
	for i, node := range nodes {
		if i > 0 {
			out = append(out, ',')
		}
		if out, err = appendJSON(out, node); err != nil {
			return nil, err
		}
	}
	return append(out, brackets[1]), nil
}

func appendString(out []byte, text string) []byte {
	quoted, _ := json.Marshal(text) // a string always encodes
	return append(out, quoted...)
}
