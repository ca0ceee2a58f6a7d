// Package schema makes the copy of a JSON Schema that a provider accepts. The table in rules.go says
// what each provider refuses. A copy keeps the order of keys and the digits of numbers, but may allow
// more than its original, so values are validated against the original.
package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Use is a place in a provider's request that holds a schema.
type Use uint8

// The uses. AnyTool gets only the rules that hold for the tools of every provider.
const (
	AnyTool Use = 1 << iota
	OpenAITool
	OpenAIAnswer
	AnthropicTool
	AnthropicAnswer
)

// Tool returns the copy of a tool's parameters, and the properties that have another name in it.
// The copy's root is a plain object, as every provider demands.
func Tool(parameters json.RawMessage, use Use) (json.RawMessage, Renames) {
	c := copier{use: use}
	schema := parseObject(gjson.Parse(c.copy(gjson.ParseBytes(parameters))))
	root := flatten(schema, schema, map[string]bool{})
	root.set("type", `"object"`)
	root.set("properties", root.object("properties").String())
	root.remove("not", "enum", "const")
	return json.RawMessage(root.String()), c.renames
}

// Answer returns the copy of an answer's schema. It returns nil if every copy that the provider
// accepts would rule out answers that the original allows.
func Answer(schema json.RawMessage, use Use) json.RawMessage {
	document := gjson.ParseBytes(schema)
	c := copier{use: use, document: parseObject(document), references: map[string][]string{}}
	accepted := c.copy(document)
	if c.impossible {
		return nil
	}
	return json.RawMessage(accepted)
}

// copier applies the rules of one use to one document.
type copier struct {
	use        Use
	document   *object
	references map[string][]string // see referencesAt
	renames    Renames
	impossible bool
}

// copy takes a schema, or a list of them.
func (c *copier) copy(node gjson.Result) string {
	if node.IsArray() {
		var schemas []string
		for _, schema := range node.Array() {
			schemas = append(schemas, c.copy(schema))
		}
		return "[" + strings.Join(schemas, ",") + "]"
	}
	if !node.IsObject() {
		return node.Raw
	}
	schema := parseObject(node)
	c.applyRules(schema)
	for _, keyword := range schema.keys {
		switch keyword {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named := schema.object(keyword)
			for _, name := range named.keys {
				named.set(name, c.copy(named.get(name)))
			}
			schema.set(keyword, named.String())
		case "items", "prefixItems", "contains", "unevaluatedItems", "additionalProperties", "unevaluatedProperties", "propertyNames",
			"anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			schema.set(keyword, c.copy(schema.get(keyword)))
		}
	}
	return schema.String()
}

func (c *copier) applyRules(schema *object) {
	for _, r := range rules {
		if r.uses&c.use == 0 {
			continue
		}
		for _, keyword := range slices.Clone(schema.keys) {
			at := site{c, schema, keyword}
			if (r.keywords == nil || slices.Contains(r.keywords, keyword)) && schema.has(keyword) && r.refuses(at) {
				r.mend(at)
			}
		}
	}
}

// site is one keyword of one schema in a document.
type site struct {
	*copier
	schema  *object
	keyword string
}

func (s site) value() gjson.Result { return s.schema.get(s.keyword) }
