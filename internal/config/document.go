package config

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"regexp"
	"sort"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/textfile"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	maxFileBytes = 1 << 20
	// maxWeight bounds a document with its aliases written out. A value weighs its bytes and nodeWeight.
	maxWeight  = 16 << 20
	nodeWeight = 16
)

// readDocument returns the root of a YAML file that is safe to walk through its aliases.
func readDocument(path string) (node, error) {
	text, err := textfile.Read(path, maxFileBytes)
	if err != nil {
		return node{}, fmt.Errorf("cannot read the config file: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return node{}, fmt.Errorf("cannot find the folder of %s: %w", path, err)
	}
	documents, err := parseYAML(text)
	if err != nil {
		return node{}, syntaxError(path, text, err)
	}
	root := node{yaml: &yaml.Node{Kind: yaml.MappingNode}, file: &file{path: path, dir: dir, toolLines: map[string]int{}}}
	if len(documents) > 1 {
		return node{}, fmt.Errorf("%s:%d: a second document starts here: remove the --- before it", path, documents[1].Line)
	}
	if len(documents) == 1 {
		root.yaml = documents[0]
	}
	budget := maxWeight
	if line, err := weigh(root.yaml, 0, &budget); err != nil {
		return node{}, fmt.Errorf("%s:%d: %w", path, line, err)
	}
	return root, nil
}

// parseYAML returns the documents that are not empty.
func parseYAML(text []byte) ([]*yaml.Node, error) {
	var documents []*yaml.Node
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return documents, nil
		} else if err != nil {
			return nil, err
		}
		if root := document.Content[0]; !isNull(root) {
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

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError blames the first line by which the text fails in the same way. The library's own
// line is often that of the enclosing block.
func syntaxError(path string, text []byte, err error) error {
	lines := bytes.SplitAfter(text, []byte("\n"))
	i := sort.Search(len(lines)-1, func(i int) bool {
		_, partial := parseYAML(bytes.Join(lines[:i+1], nil))
		return partial != nil && partial.Error() == err.Error()
	})
	problem := libraryPrefix.ReplaceAllString(err.Error(), "")
	return fmt.Errorf("%s:%d: this is not valid YAML: %s (%s)", path, i+1, problem, syntaxHint(lines[max(i-1, 0):i+1]))
}

// syntaxHint looks at the line at fault, and at the one before, where the cause may lie.
func syntaxHint(lines [][]byte) string {
	line := string(lines[len(lines)-1])
	switch {
	case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
		return "indent with spaces, not tabs"
	case strings.HasPrefix(line, "```"):
		return "remove the Markdown fence"
	case bytes.Contains(bytes.Join(lines, nil), []byte("\u00a0")):
		return "replace the no-break space with a plain one"
	case strings.Contains(line, "{{"), strings.Contains(line, "${"):
		return "put quotes around a value that holds {{name}} or ${NAME}"
	}
	return `check the indentation and brackets, and put quotes around text that holds ": " or starts with a symbol`
}
