package model

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ToolSchema returns a tool's parameters in a form that providers accept: the root is an object
// with properties and no anyOf, oneOf, allOf, not or enum, and every array has items. The order of
// keys and the digits of numbers stay. The form may allow more than the original, so validate with that.
func ToolSchema(parameters json.RawMessage) json.RawMessage {
	schema := parseObject(gjson.Parse(withItems(gjson.ParseBytes(parameters))))
	root := flatten(schema, schema, map[string]bool{})
	root.set("type", `"object"`)
	root.set("properties", root.object("properties").String())
	root.remove("not", "enum", "const")
	return json.RawMessage(root.String())
}

// withItems gives every array in a schema, or in a list of schemas, the items that OpenAI asks for.
func withItems(node gjson.Result) string {
	if node.IsArray() {
		var schemas []string
		for _, schema := range node.Array() {
			schemas = append(schemas, withItems(schema))
		}
		return "[" + strings.Join(schemas, ",") + "]"
	}
	if !node.IsObject() {
		return node.Raw
	}
	schema := parseObject(node)
	for _, key := range schema.keys {
		switch key {
		case "properties", "patternProperties", "dependentSchemas", "$defs", "definitions":
			named := schema.object(key)
			for _, name := range named.keys {
				named.set(name, withItems(named.get(name)))
			}
			schema.set(key, named.String())
		case "items", "prefixItems", "contains", "additionalProperties", "anyOf", "oneOf", "allOf", "not", "if", "then", "else":
			schema.set(key, withItems(schema.get(key)))
		}
	}
	if slices.Contains(texts(schema.get("type")), "array") && !schema.get("items").Exists() {
		schema.set("items", "{}")
	}
	return schema.String()
}

// flatten folds a schema's $ref, allOf, anyOf and oneOf into its own properties and required.
// following holds the references that have been followed, each only once, as they may form a cycle.
func flatten(schema, document *object, following map[string]bool) *object {
	properties, required := schema.object("properties"), texts(schema.get("required"))
	parts := schema.get("allOf").Array()
	if ref := schema.get("$ref").Str; ref != "" && !following[ref] {
		following[ref] = true
		parts = append(parts, document.at(ref))
	}
	choices := [][]gjson.Result{schema.get("anyOf").Array(), schema.get("oneOf").Array()}
	for _, part := range parts {
		choices = append(choices, []gjson.Result{part})
	}
	if schema.remove("$ref", "allOf", "anyOf", "oneOf"); len(slices.Concat(choices...)) == 0 {
		return schema
	}
	for _, branches := range choices {
		offered, needed := either(branches, document, following)
		required = append(required, needed...)
		for _, name := range offered.keys {
			if !properties.get(name).Exists() {
				properties.set(name, offered.get(name).Raw)
			}
		}
	}
	schema.set("properties", properties.String())
	if slices.Sort(required); len(required) > 0 {
		schema.set("required", encode(slices.Compact(required)))
	}
	return schema
}

// either returns the properties that any branch has, and the names that every branch requires.
func either(branches []gjson.Result, document *object, following map[string]bool) (properties *object, required []string) {
	properties = parseObject(gjson.Result{})
	forms := map[string][]string{}
	for i, node := range branches {
		branch := flatten(parseObject(node), document, following)
		needed := texts(branch.get("required"))
		if i == 0 {
			required = needed
		}
		required = slices.DeleteFunc(required, func(name string) bool { return !slices.Contains(needed, name) })
		own := branch.object("properties")
		for _, name := range own.keys {
			if form := own.get(name).Raw; !slices.Contains(forms[name], form) {
				forms[name] = append(forms[name], form)
				properties.set(name, form)
			}
		}
	}
	for name, all := range forms {
		if len(all) > 1 {
			properties.set(name, `{"anyOf":[`+strings.Join(all, ",")+`]}`)
		}
	}
	return properties, required
}

// texts reads a string, or a list of them.
func texts(node gjson.Result) (all []string) {
	for _, item := range node.Array() {
		all = append(all, item.Str)
	}
	return all
}
