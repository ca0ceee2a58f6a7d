package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/command"
)

func (c *Config) readTools(n node) {
	for _, e := range n.entries() {
		if e.value.has("http") {
			c.readHTTPTool(e)
		} else {
			c.readCommandTool(e)
		}
	}
}

func (c *Config) readCommandTool(e entry) {
	n := e.value
	program := command.Program{Dir: n.file.dir, ScopeSecrets: n.file.hasSecrets}
	declared := spec{Name: e.name}
	clean := n.file.clean(func() {
		readSettings(n, fields{
			"command":          set(&program.Command, commandWords),
			"env":              set(&program.Env, mapOf(template)),
			"dir":              set(&program.Dir, localPath),
			"max_output_bytes": set(&program.MaxOutputBytes, atLeast(1)),
			"http":             nil, // never here, but what a misspelt key may mean
		}).apply(&declared)
	})
	switch {
	case !clean: // what follows from a mistake is not worth a second message
	case program.Command == nil:
		e.key.fail(`it needs a command, such as command: [python3, tool.py], or an endpoint, such as http: {url: "https://example.com"}`)
	default:
		c.add(e, command.New(declared, program))
	}
}

func commandWords(n node) []string {
	refuseShellLine(n, `[wc, -w, --, "{{path}}"]`)
	return listOf(template)(n)
}

func refuseShellLine(n node, example string) {
	if n.yaml.Kind == yaml.ScalarNode && len(strings.Fields(n.yaml.Value)) > 1 {
		n.fail("no shell splits a command, so write a list of words, such as %s", example)
	}
}

// add takes the tool that an entry declares, unless it has a mistake.
func (c *Config) add(e entry, tool *tools.Tool) {
	if err := tool.Err(); err != nil {
		e.key.fail("%v", withoutToolName(err, e.name))
		return
	}
	// A tool that declares no arguments takes any, but no model would know to send the one that its key names.
	if s := tool.Spec(); s.Serial != "" && bytes.Equal(s.Parameters, spec{}.WithDefaults().Parameters) {
		if err := placeholder.CheckKey(s.Serial, json.RawMessage(`{"properties":{}}`)); err != nil {
			e.key.fail("serial: %v", err)
			return
		}
	}
	lines := e.key.file.toolLines
	if first, taken := lines[e.name]; taken {
		e.key.fail("a tool named %s is already declared on line %d", e.name, first)
		return
	}
	lines[e.name] = e.key.yaml.Line
	c.Tools = append(c.Tools, tool)
}

// withoutToolName drops what the place of a mistake already says.
func withoutToolName(err error, name string) error {
	if err == nil {
		return nil
	}
	return errors.New(strings.TrimPrefix(err.Error(), "tool "+name+": "))
}
