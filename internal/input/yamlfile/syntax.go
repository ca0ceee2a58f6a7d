package yamlfile

import (
	"bytes"
	"fmt"
	"regexp"
	"sort"
	"strings"
)

var libraryPrefix = regexp.MustCompile(`^yaml: (line \d+: )?`)

// syntaxError blames the first line by which the text fails in the same way. The library's own
// line is often that of the enclosing block.
func syntaxError(path string, text []byte, err error) error {
	if line := commentBreakingSyntax(text); line > 0 {
		return fmt.Errorf("%s:%d: %w", path, line, ErrComment)
	}
	lines := bytes.SplitAfter(text, []byte("\n"))
	i := sort.Search(len(lines)-1, func(i int) bool {
		_, partial := parse(bytes.Join(lines[:i+1], nil))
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
	case strings.TrimSpace(line) == "},":
		return "remove the comma after a pasted block, or check the brackets"
	case bytes.Contains(bytes.Join(lines, nil), []byte("\u00a0")):
		return "replace the no-break space with a plain one"
	case strings.Contains(line, "{{"), strings.Contains(line, "${"):
		return "put quotes around a value that holds {{name}} or ${NAME}"
	}
	return `check the indentation and brackets, and put quotes around text that holds ": " or starts with a symbol`
}
