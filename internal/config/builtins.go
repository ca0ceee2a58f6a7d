package config

import (
	"maps"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin"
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
	known := map[string]func() *tools.Tool{"calculator": builtin.Calculator, "current_time": builtin.CurrentTime}
	newTool, ok := known[e.name]
	if !ok {
		typed := e.key.yaml.Value
		e.key.fail("unknown built-in tool %.80q: %s", typed, suggest(typed, slices.Sorted(maps.Keys(known))))
		return
	}
	var s settings
	if e.key.file.clean(func() { s = readSettings(e.value, nil) }) {
		tool := newTool().With(tools.Configure(s.apply))
		c.add(e, tool, tool.Err())
	}
}
