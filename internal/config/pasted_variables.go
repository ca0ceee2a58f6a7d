package config

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/yamlfile"
)

var (
	anyVariable = regexp.MustCompile(`\$?\$\{[^}]*\}`)
	// environmentVariable captures the name, and any :- with its default.
	environmentVariable = regexp.MustCompile(`^\$\{(?:env:)?([A-Za-z_]\w*)(:-[^{]*)?\}$`)
	inputVariable       = regexp.MustCompile(`^\$\{input:[\w.-]{1,80}\}$`)
	// shellVariable matches the likes of ${1} and ${file%.txt}, which mean nothing to any client.
	shellVariable = regexp.MustCompile(`^\$\{([0-9@*#!]|\w+([-%#/^,\[=+?]|:[=+?0-9]))`)
	// bareVariable finds a $NAME that stands apart, unlike that in pa$SWORD.
	bareVariable = regexp.MustCompile(`(^|[\s=:/])\$[A-Z_][A-Z0-9_]*($|[\s:/&@])`)

	commentStart = regexp.MustCompile(`(^|\s)/[/*]`)
	networkPath  = regexp.MustCompile(`^//[^\s/]+/\S*$`)
)

// serverText reads a value that an MCP server gets, with the variables of clients' files expanded.
func serverText(n node) string { return n.expandAsClients(false) }

// serverWord is serverText for a word of a command, which may be a script for a shell.
func serverWord(n node) string { return n.expandAsClients(true) }

func serverPath(n node) string { return n.file.resolve(serverText(n)) }

// expandAsClients refuses what a client may have read as a variable or a comment, as the server would get it as text.
func (n node) expandAsClients(isWord bool) string {
	written := n.yaml.Value
	mayBeScript := isWord && strings.ContainsAny(written, " \n")
	switch {
	case n.yaml.Kind != yaml.ScalarNode || yamlfile.IsNull(n.yaml):
		n.expected("text")
	case yamlfile.IsUnquoted(n.yaml) && commentStart.MatchString(written) && !networkPath.MatchString(written):
		n.fail("%v", yamlfile.ErrComment)
	case n.yaml.Style == yaml.DoubleQuotedStyle && !mayBeScript && bareVariable.MatchString(written):
		n.fail("clients differ on whether $NAME is a variable: write ${NAME} if it is, or else put the value in single quotes")
	}
	return anyVariable.ReplaceAllStringFunc(written, func(match string) string {
		if mayBeScript && shellVariable.MatchString(match) {
			return match
		}
		return n.clientVariable(match)
	})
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
