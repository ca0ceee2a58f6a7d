package config

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
)

var (
	anyVariable = regexp.MustCompile(`\$?\$\{[^}]*\}`)
	// environmentVariable captures the name, and any :- with its default.
	environmentVariable = regexp.MustCompile(`^\$\{(?:env:)?([A-Za-z_]\w*)(:-[^{]*)?\}$`)
	inputVariable       = regexp.MustCompile(`^\$\{input:[\w.-]{1,80}\}$`)
	// scriptFlag matches what comes before a script for a shell, such as -c or -lc.
	scriptFlag = regexp.MustCompile(`^-[a-z]{0,3}c$`)
	// clientOnly finds a variable that means nothing to a shell.
	clientOnly = regexp.MustCompile(`\$\{(env:|input:|workspace|userHome)`)
	// bareVariable finds a $NAME that stands apart, unlike that in pa$SWORD.
	bareVariable = regexp.MustCompile(`(^|[\s=:/])\$[A-Z_][A-Z0-9_]*($|[\s:/&@])`)

	commentStart = regexp.MustCompile(`(^|\s)/[/*]`)
	networkPath  = regexp.MustCompile(`^//[^\s/]+/\S*$`)
)

// serverWords reads the words of a server's command. In a script, such as that of sh -c, only ${NAME}
// is expanded: the rest is the shell's, which sees the server's own env.
func serverWords(n node) (words []string) {
	for i, item := range n.items() {
		if i > 0 && scriptFlag.MatchString(words[i-1]) && strings.ContainsAny(item.yaml.Value, " \n") && !clientOnly.MatchString(item.yaml.Value) {
			words = append(words, text(item))
		} else {
			words = append(words, serverText(item))
		}
	}
	return words
}

func serverPath(n node) string { return n.file.resolve(serverText(n)) }

// serverText reads a value that an MCP server gets, with the variables of clients' files expanded.
// It refuses what a client may have read as a variable or a comment, as the server would get it as text.
func serverText(n node) string {
	written := n.yaml.Value
	switch {
	case n.yaml.Kind != yaml.ScalarNode || yamlfile.IsNull(n.yaml):
		n.expected("text")
	case yamlfile.IsUnquoted(n.yaml) && commentStart.MatchString(written) && !networkPath.MatchString(written):
		n.fail("%v", yamlfile.ErrComment)
	case n.yaml.Style == yaml.DoubleQuotedStyle && bareVariable.MatchString(written):
		n.fail("clients differ on whether $NAME is a variable: write ${NAME} if it is, or else put the value in single quotes")
	}
	return anyVariable.ReplaceAllStringFunc(written, n.clientVariable)
}

// clientVariable returns what one ${...} stands for.
func (n node) clientVariable(written string) string {
	if strings.HasPrefix(written, "$$") {
		return written[1:]
	}
	name := written[2 : len(written)-1]
	if value := n.file.editorVariable(name); value != "" {
		return cmp.Or(os.Getenv(name), value)
	}
	switch parts := environmentVariable.FindStringSubmatch(written); {
	case parts != nil && parts[2] != "":
		return cmp.Or(os.Getenv(parts[1]), strings.TrimPrefix(parts[2], ":-"))
	case parts != nil:
		return n.variable(parts[1], written)
	case inputVariable.MatchString(written):
		n.fail("%s asks a person, which a worker cannot: write ${NAME} in its place, and set NAME in the environment or in .env", written)
	default:
		n.fail("%.80q is not known: write ${NAME} for an environment variable, or start it with $$ to keep the text", written)
	}
	return ""
}

// editorVariable returns the value of a variable that VS Code and Cursor define, or "".
func (f *file) editorVariable(name string) string {
	workspace := f.dir
	if slices.Contains([]string{".vscode", ".cursor", ".gemini", ".roo"}, filepath.Base(workspace)) {
		workspace = filepath.Dir(workspace)
	}
	switch name {
	case "workspaceFolder", "workspaceRoot":
		return workspace
	case "workspaceFolderBasename":
		return filepath.Base(workspace)
	case "userHome":
		home, _ := os.UserHomeDir() // without one, it counts as a variable that is not set
		return home
	case "pathSeparator", "/":
		return string(filepath.Separator)
	}
	return ""
}
