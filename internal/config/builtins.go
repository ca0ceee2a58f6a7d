package config

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
	"github.com/toolpool-dev/toolpool/pkg/tools/fetch"
)

// readBuiltins reads a list of names, or a map from a name to its settings.
func (c *Config) readBuiltins(n node) {
	if n.yaml.Kind == yaml.MappingNode {
		for _, e := range n.entries() {
			c.readBuiltin(e)
		}
		return
	}
	for _, item := range n.items() {
		e := entry{key: item, value: n.child(&yaml.Node{Kind: yaml.MappingNode}, n.place)}
		if item.yaml.Kind == yaml.MappingNode {
			c.readBuiltins(item)
		} else if n.file.clean(func() { e.name = text(item) }) {
			c.readBuiltin(e)
		}
	}
}

func (c *Config) readBuiltin(e entry) {
	var web fetch.Config
	known := map[string]struct {
		newTool func() *tools.Tool
		own     fields
	}{
		"calculator":   {newTool: builtin.Calculator},
		"current_time": {newTool: builtin.CurrentTime},
		"fetch": {func() *tools.Tool { return fetch.New(web) }, fields{
			"allow_networks":   set(&web.AllowNetworks, listOf(network)),
			"max_output_bytes": set(&web.MaxOutputBytes, atLeast(1)),
		}},
	}
	kind, ok := known[e.name]
	if !ok {
		typed := e.key.yaml.Value
		e.key.fail("unknown built-in tool %.80q: %s", typed, suggest(typed, slices.Sorted(maps.Keys(known))))
		return
	}
	var s settings
	if e.key.file.clean(func() { s = readSettings(e.value, kind.own) }) {
		c.add(e, kind.newTool().With(tools.Configure(s.apply)))
	}
}
