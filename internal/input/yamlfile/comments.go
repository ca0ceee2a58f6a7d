package yamlfile

import (
	"bytes"
	"errors"
	"regexp"

	"github.com/tidwall/jsonc"
	"go.yaml.in/yaml/v3"
)

// ErrComment refuses a JSON comment in a YAML file. YAML would read it as text, along with the word after it.
var ErrComment = errors.New("YAML has no // or /* */ comments: start a comment with #, or put quotes around what is text")

var (
	// commentInYAML spares single words, such as the XPath //title or the glob /*.
	commentInYAML = regexp.MustCompile(`^/[/*].*\s|^/\*.*\*/`)
	commentInJSON = regexp.MustCompile(`^(true|false|null|[-+.0-9eE]+)?\s*/[/*]`)
)

// commentReadAsText returns the line of the first comment that became a key or a value, or else 0.
// Text beside its key is left alone, outside brackets. Brackets under a key in double quotes count as JSON.
func commentReadAsText(n *yaml.Node, inJSON bool) (line int) {
	inBrackets := n.Style&yaml.FlowStyle != 0
	for i, child := range n.Content {
		isValue := n.Kind == yaml.MappingNode && i%2 == 1
		isJSON := inBrackets && inJSON || isValue && n.Content[i-1].Style == yaml.DoubleQuotedStyle
		isProse := !inBrackets && isValue && child.Line == n.Content[i-1].Line
		if IsUnquoted(child) && !isProse {
			if commentInYAML.MatchString(child.Value) || isJSON && commentInJSON.MatchString(child.Value) {
				return child.Line
			}
		}
		if line := commentReadAsText(child, isJSON); line > 0 {
			return line
		}
	}
	return 0
}

// commentBreakingSyntax returns the line of the first comment, if the text parses without its comments, or else 0.
func commentBreakingSyntax(text []byte) (line int) {
	text = bytes.ReplaceAll(text, []byte("://"), []byte(":__")) // an unquoted URL starts no comment
	without := jsonc.ToJSON(text)
	if _, err := parse(without); err != nil {
		return 0
	}
	for i := range min(len(text), len(without)) {
		if text[i] == '/' && without[i] == ' ' {
			return lineAt(text, i)
		}
	}
	return 0
}
