package config

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
)

// node is a value in a config file. Reading one as the wrong type records a mistake and gives zero.
type node struct {
	yaml *yaml.Node
	// place is the path of keys that leads here, such as tools.refund.timeout.
	place string
	file  *file
}

// readDocument returns the root of a config file.
func readDocument(path string) (node, error) {
	text, err := textfile.Read(path, yamlfile.MaxBytes)
	if err != nil {
		return node{}, fmt.Errorf("cannot read the config file: %w", err)
	}
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return node{}, fmt.Errorf("cannot find the folder of %s: %w", path, err)
	}
	root, err := yamlfile.Parse(path, text)
	return node{yaml: root, file: &file{path: path, dir: dir, toolLines: map[string]int{}}}, err
}

// An entry is a key and its value. A mistake at the key is on the key's own line.
type entry struct {
	name       string
	key, value node
}

// fields says how to read the value of each key that a block may have.
type fields map[string]func(node)

// set makes a field that stores what read returns.
func set[T any](to *T, read func(node) T) func(node) {
	return func(n node) { *to = read(n) }
}

// ignore is the field of a key that has no effect.
func ignore(node) {}

// refuse makes the field of a key that cannot be used.
func refuse(reason string) func(node) {
	return func(n node) { n.fail("%s", reason) }
}

func (n node) child(value *yaml.Node, place string) node {
	return node{yamlfile.Resolve(value), place, n.file}
}

// expected records that n is not what belongs in its place.
func (n node) expected(what string) {
	found := fmt.Sprintf("%.40q", n.yaml.Value)
	switch {
	case n.yaml.Kind == yaml.SequenceNode:
		found = "a list"
	case n.yaml.Kind == yaml.MappingNode:
		found = `keys and values (text that holds {{name}} or ": " needs quotes)`
	case yamlfile.IsNull(n.yaml):
		found = "nothing"
	}
	n.fail("expected %s, but found %s", what, found)
}

// read reads a block. Top-level keys that start with x- are free, as a place for anchors.
func (n node) read(known fields) {
	for _, e := range n.entries() {
		if read, ok := known[e.name]; ok {
			read(e.value)
		} else if n.place != "" || !strings.HasPrefix(e.name, "x-") {
			n.child(e.key.yaml, n.place).fail("unknown key %.80q: %s", e.name, suggest(e.name, slices.Sorted(maps.Keys(known))))
		}
	}
}

// readNeeding reads a block that must have the given keys.
func (n node) readNeeding(known fields, needed ...string) {
	if !n.file.clean(func() { n.read(known) }) {
		return
	}
	entries := n.entries()
	for _, name := range needed {
		if !slices.ContainsFunc(entries, func(e entry) bool { return e.name == name }) {
			n.fail("it needs the key %q", name)
		}
	}
}

// has reports whether a block has a key. It records no mistake: reading the block will.
func (n node) has(key string) bool {
	n.file = new(file)
	return slices.ContainsFunc(n.entries(), func(e entry) bool { return e.name == key })
}

// entries returns a block's own entries in order, then those that it merges in with <<.
func (n node) entries() []entry {
	if n.yaml.Kind != yaml.MappingNode {
		if !yamlfile.IsNull(n.yaml) {
			n.expected("keys and values")
		}
		return nil
	}
	var own, merged []entry
	lines := map[string]int{}
	for pair := range slices.Chunk(n.yaml.Content, 2) {
		key := n.child(pair[0], n.place)
		name := key.yaml.Value
		switch first, repeated := lines[name]; {
		case key.yaml.Kind != yaml.ScalarNode:
			key.expected("a key")
		case key.yaml.ShortTag() == "!!merge":
			merged = append(merged, slices.Concat(listOf(node.entries)(n.child(pair[1], n.place))...)...)
		case repeated:
			key.fail("%.80q is already set on line %d", name, first)
		default:
			lines[name], key.place = key.yaml.Line, n.placeOf(name)
			own = append(own, entry{name, key, n.child(pair[1], key.place)})
		}
	}
	for _, e := range merged {
		if _, overridden := lines[e.name]; !overridden {
			lines[e.name] = e.key.yaml.Line
			own = append(own, e)
		}
	}
	return own
}

// placeOf escapes the key, so that a message stays one line of plain text.
func (n node) placeOf(key string) string {
	quoted := strconv.Quote(fmt.Sprintf("%.80s", key))
	return strings.TrimPrefix(n.place+"."+quoted[1:len(quoted)-1], ".")
}

// items returns the items of a list. A single value counts as a list of one.
func (n node) items() []node {
	if yamlfile.IsNull(n.yaml) {
		return nil
	}
	if n.yaml.Kind != yaml.SequenceNode {
		return []node{n}
	}
	items := make([]node, len(n.yaml.Content))
	for i, item := range n.yaml.Content {
		items[i] = n.child(item, n.place)
	}
	return items
}

func listOf[T any](read func(node) T) func(node) []T {
	return func(n node) (list []T) {
		for _, item := range n.items() {
			list = append(list, read(item))
		}
		return list
	}
}

func mapOf[T any](read func(node) T) func(node) map[string]T {
	return func(n node) map[string]T {
		values := map[string]T{}
		for _, e := range n.entries() {
			values[e.name] = read(e.value)
		}
		return values
	}
}
