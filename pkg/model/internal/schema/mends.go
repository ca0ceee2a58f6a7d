package schema

import "strings"

func drop(s site) { s.schema.remove(s.keyword) }

// describe moves a keyword into the description, where the model can still read it.
func describe(s site) {
	note := "(" + s.keyword + ": " + s.value().String() + ")"
	s.schema.set("description", encode(strings.TrimSpace(s.schema.get("description").Str+" "+note)))
	drop(s)
}

// describeAndOpen also lets an object have the properties that the keyword allowed.
func describeAndOpen(s site) {
	describe(s)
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
