// Package yamlfile parses the YAML and JSON files that users write, within limits that make them safe to walk.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// MaxBytes is the most that a caller should read: a parsed file can take a hundred times its size.
const MaxBytes = 1 << 20

const (
	// maxWeight bounds a document with its aliases written out. A value weighs its bytes and nodeWeight.
	maxWeight  = 16 << 20
	nodeWeight = 16
)

// Parse returns the root of a file's one document, or an empty map if it has none. An error starts with path:line.
func Parse(path string, text []byte) (*yaml.Node, error) {
	if json.Valid(text) {
		text = jsonOnlyEscape.ReplaceAllFunc(text, asYAMLEscape)
	}
	documents, err := parse(text)
	switch {
	case err != nil:
		return nil, syntaxError(path, text, err)
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("%s:%d: a second document starts here: remove the --- before it", path, documents[1].Line)
	}
	budget := maxWeight
	if line, err := weigh(documents[0], 0, &budget); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return documents[0], nil
}

// IsNull reports whether n is empty, null or ~.
func IsNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// Resolve returns what n stands for, if it is an alias.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// jsonOnlyEscape finds \/ and the surrogate pairs that JSON writes an emoji as, which the YAML library
// refuses. It takes \\ too, so that the second backslash starts no match.
var jsonOnlyEscape = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)

func asYAMLEscape(escape []byte) []byte {
	var char string
	_ = json.Unmarshal(fmt.Appendf(nil, `"%s"`, escape), &char) // it is part of valid JSON
	return fmt.Appendf(nil, `\U%08X`, []rune(char)[0])
}

// parse returns the documents that are not empty.
func parse(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !IsNull(root) {
			documents = append(documents, root)
		}
	}
}

// weigh takes n from the budget. With an error comes the line at fault, or that of the alias to it.
func weigh(n *yaml.Node, depth int, budget *int) (line int, err error) {
	*budget -= nodeWeight + len(n.Value)
	switch {
	case depth > protocol.MaxNesting:
		return n.Line, fmt.Errorf("values are nested deeper than the limit of %d", protocol.MaxNesting)
	case *budget < 0:
		return n.Line, fmt.Errorf("with its aliases written out, the file is larger than the limit of %d MiB", maxWeight>>20)
	case n.Kind == yaml.AliasNode:
		_, err := weigh(n.Alias, depth, budget)
		return n.Line, err
	}
	for _, child := range n.Content {
		if line, err := weigh(child, depth+1, budget); err != nil {
			return line, err
		}
	}
	return 0, nil
}
