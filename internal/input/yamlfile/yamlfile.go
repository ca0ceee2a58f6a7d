// Package yamlfile parses the YAML and JSON files that users write, within limits that make them safe to walk.
package yamlfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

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
// A file that is all JSON, whatever its name, may have // and /* */ comments. In YAML they are refused.
func Parse(path string, text []byte) (*yaml.Node, error) {
	// YAML reads every line break as \n anyway, and only that ends a comment for the JSON library.
	text = fromJSON([]byte(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(text))))
	documents, err := parse(text)
	switch {
	case err != nil:
		return nil, cmp.Or(jsonError(path, text), syntaxError(path, text, err))
	case len(documents) == 0:
		return &yaml.Node{Kind: yaml.MappingNode, Line: 1}, nil
	case len(documents) > 1:
		return nil, fmt.Errorf("%s:%d: a second document starts here: remove the --- before it", path, documents[1].Line)
	}
	budget := maxWeight
	if line, err := weigh(documents[0], 0, &budget); err != nil {
		return nil, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	if line := commentReadAsText(documents[0], false); line > 0 {
		return nil, cmp.Or(jsonError(path, text), fmt.Errorf("%s:%d: %w", path, line, ErrComment))
	}
	return documents[0], nil
}

// IsNull reports whether n is empty, null or ~.
func IsNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

// IsUnquoted reports whether n is a single value with no quotes, tag, | or >.
func IsUnquoted(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }

// Resolve returns what n stands for, if it is an alias.
func Resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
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
