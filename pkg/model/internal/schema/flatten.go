package schema

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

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
	schema.remove("$ref", "allOf", "anyOf", "oneOf")
	if len(slices.Concat(choices...)) == 0 {
		return schema
	}
	for _, branches := range choices {
		offered, needed := mergeBranches(branches, document, following)
		required = append(required, needed...)
		for _, name := range offered.keys {
			if !properties.get(name).Exists() {
				properties.set(name, offered.get(name).Raw)
			}
		}
	}
	schema.set("properties", properties.String())
	slices.Sort(required)
	if len(required) > 0 {
		schema.set("required", encode(slices.Compact(required)))
	}
	return schema
}

// mergeBranches returns the properties that any branch has, and the names that every branch requires.
func mergeBranches(branches []gjson.Result, document *object, following map[string]bool) (properties *object, required []string) {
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
