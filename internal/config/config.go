// Package config reads toolpool.yaml into tools and settings, and .env into the environment.
package config

import (
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"regexp"

	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

// DefaultPath is the file that is read when none is named.
const DefaultPath = "toolpool.yaml"

// Starter is a short, commented config file that works as it is.
//
//go:embed starter.yaml
var Starter string

// Config is what a config file says. A setting that it leaves out is zero.
type Config struct {
	// Path is the file that was read, or empty if there was none.
	Path string
	// Tools are valid, have distinct names, and keep the file's order.
	Tools []*tools.Tool
	// Servers are valid MCP servers, which Load has not started. RunServers adds their tools.
	Servers []mcptool.Server
	// Allow and Deny are patterns of tool names, as for path.Match.
	Allow, Deny []string
	// Slots bounds the calls that the worker runs at once, over all tools.
	Slots int
	// Secrets is nil unless the file says where each scope's secrets are.
	Secrets tools.SecretSource
	Agent   Agent

	// Required says that no tool is to be served before the last of Servers is up.
	Required bool

	// Keep is set by Only.
	Keep func(*tools.Tool) bool
}

// Load reads the file at path. An empty path means DefaultPath if that exists, and otherwise
// the harmless built-in tools. The error lists each mistake on a line, as "file:line: what".
func Load(path string) (*Config, error) {
	if path == "" {
		if _, err := os.Lstat(DefaultPath); errors.Is(err, fs.ErrNotExist) {
			return withoutFile()
		}
		path = DefaultPath
	}
	root, err := readDocument(path)
	if err != nil {
		return nil, err
	}
	c := &Config{Path: path}
	root.file.hasSecrets = root.has("secrets") // first, as it may stand below the tools
	root.read(fields{
		"builtins":   c.readBuiltins,
		"tools":      c.readTools,
		"mcpServers": c.readServers,
		"servers":    c.readServers, // as VS Code calls them
		"allow":      c.readAllow,
		"deny":       c.readDeny,
		"slots":      set(&c.Slots, atLeast(1)),
		"secrets":    c.readSecrets,
		"agent":      c.Agent.read,
		// A client's file may have these beside its servers.
		"$schema": ignore, "inputs": ignore, "globalShortcut": ignore, "preferences": ignore,
	})
	if err := root.file.err(); err != nil {
		return nil, err
	}
	return c, nil
}

// Require adds a server that the user named apart from the file. It takes the place of the default tools.
// A name that the file has stays the file's, with its settings.
func (c *Config) Require(server mcptool.Server) {
	if c.Path == "" {
		c.Tools = nil
	}
	c.Servers, c.Required = append(c.Servers, server), true
}

func withoutFile() (*Config, error) {
	const nearMiss = "toolpool.yml"
	if _, err := os.Lstat(nearMiss); err == nil {
		return nil, fmt.Errorf("found %s but no %s: rename it, or name it with --config", nearMiss, DefaultPath)
	}
	return &Config{Tools: []*tools.Tool{builtin.Calculator(), builtin.CurrentTime()}}, nil
}

func (c *Config) readAllow(n node) {
	c.Allow = listOf(namePattern)(n)
	if len(c.Allow) == 0 {
		n.fail(`is empty: remove it to allow every tool, or write deny: ["*"] to allow none`)
	}
}

// readDeny adds to the tools that servers exclude.
func (c *Config) readDeny(n node) { c.Deny = append(c.Deny, listOf(namePattern)(n)...) }

var patternCharacters = regexp.MustCompile(`^[A-Za-z0-9_*?\[\]^-]+$`)

// namePattern refuses a pattern that can match no tool, since a deny rule would then do nothing.
func namePattern(n node) string {
	return scalar(n, "a tool's name, or a pattern such as delete_*", func(text string) (string, bool) {
		_, err := path.Match(text, "")
		return text, err == nil && patternCharacters.MatchString(text)
	})
}
