package schema

import "strings"

func drop(s site) { s.schema.remove(s.keyword) }

// toDescription moves a keyword into the description, where the model can still read it.
func toDescription(s site) {
	note := "(" + s.keyword + ": " + s.value().String() + ")"
	s.schema.set("description", encode(strings.TrimSpace(s.schema.get("description").Str+" "+note)))
	drop(s)
}

// toDescriptionAndOpen also lets an object have the properties that the keyword allowed.
func toDescriptionAndOpen(s site) {
	toDescription(s)
	s.schema.remove("additionalProperties")
}

func giveUp(s site) { s.impossible = true }

func allowAnyItems(s site) { s.schema.set("items", "{}") }

func closeObject(s site) { s.schema.set("additionalProperties", "false") }

func toAnyOf(s site) {
	s.schema.set("anyOf", s.value().Raw)
	drop(s)
}

func toPrefixItems(s site) {
	s.schema.set("prefixItems", s.value().Raw)
	s.schema.remove("items", "additionalItems")
}
