package model_test

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// oddSchemas maps parameters to the form that a provider gets.
var oddSchemas = map[string]string{
	``:                  `{"type":"object","properties":{}}`,
	`true`:              `{"type":"object","properties":{}}`,
	`{"type":"object"}`: `{"type":"object","properties":{}}`,
	`{"type":"object","properties":{"z":{"maximum":9007199254740995},"a":{"default":{"type":"x"}}}}`: `{"type":"object","properties":{"z":{"maximum":9007199254740995},"a":{"default":{"type":"x"}}}}`,

	`{"properties":{"items":{"anyOf":[{"type":["array","null"]},{"type":"array","items":{"type":"array"}}]}}}`: `{"properties":{"items":{"anyOf":[{"type":["array","null"],"items":{}},{"type":"array","items":{"type":"array","items":{}}}]}},"type":"object"}`,

	`{"anyOf":[{"properties":{"by":{"const":1},"id":{}},"required":["by","id"]},{"properties":{"by":{"const":2}},"required":["by"]}]}`: `{"properties":{"by":{"anyOf":[{"const":1},{"const":2}]},"id":{}},"required":["by"],"type":"object"}`,

	`{"properties":{"at":{"type":"array","items":[{"minimum":0,"exclusiveMinimum":true}]}}}`: `{"properties":{"at":{"type":"array","prefixItems":[{"minimum":0,"description":"(exclusiveMinimum: true)"}],"items":{}}},"type":"object"}`,

	`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"required":["b"]}],"not":{}}`: `{"properties":{"a":{}},"required":["a","b"],"type":"object"}`,

	`{"$ref":"#/$defs/A","$defs":{"A":{"$ref":"#/$defs/A","properties":{"a":{}}}}}`: `{"$defs":{"A":{"$ref":"#/$defs/A","properties":{"a":{}}}},"properties":{"a":{}},"type":"object"}`,
}

func offering(schemas ...string) model.Request {
	req := after()
	for i, schema := range schemas {
		req.Tools = append(req.Tools, protocol.ToolSpec{Name: fmt.Sprint("tool", i), Description: "Do.", Parameters: json.RawMessage(schema)})
	}
	return req
}

func TestPatternsThatOpenAIRefusesMoveToTheDescription(t *testing.T) {
	const email = `^(?!\.)[^@]+@[^@]+$`
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		m, server := start(t, provider, modeltest.Say("ok"))
		generate(t, m, offering(`{"properties":{"pattern":{"type":"string","pattern":"^[a-z]+$"},`+
			`"to":{"type":"array","items":{"description":"Who.","pattern":`+strconv.Quote(email)+`}},`+
			`"tags":{"patternProperties":{"^\\p{L}":{}},"additionalProperties":false}}}`))
		got := gjson.GetMany(server.Requests()[0].Tools[0].Parameters,
			"properties.pattern.pattern", "properties.to.items.pattern", "properties.to.items.description", "properties.tags.additionalProperties")
		want := []string{"^[a-z]+$", "", "Who. (pattern: " + email + ")", ""}
		if provider == modeltest.Anthropic {
			want = []string{"^[a-z]+$", email, "Who.", "false"}
		}
		same(t, []string{got[0].Str, got[1].Str, got[2].Str, got[3].Raw}, want)
	})
}

func TestRenamedPropertiesAreMappedBack(t *testing.T) {
	long := strings.Repeat("k", 70)
	req := offering(`{"properties":{"filter[name]":{"type":"string"},"filter_name":{"$ref":"#/properties/filter%5Bname%5D"},` +
		`"all":{"items":{"properties":{"` + long + `":{}}}}},"required":["filter[name]"]}`)
	args := func(filter, inner string) string {
		return fmt.Sprintf(`{%[1]q:"filter[name]","filter_name":"\"filter[name]\":","all":[{%[2]q:9007199254740995}]}`, filter, inner)
	}
	var written string
	m, server := start(t, modeltest.Anthropic, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		schema := gjson.Parse(req.Tools[0].Parameters)
		filter := schema.Get("properties.@keys|0").Str
		same(t, []string{schema.Get("required.0").Str, schema.Get("properties.filter_name.$ref").Str}, []string{filter, "#/properties/" + filter})
		written = args(filter, schema.Get("properties.all.items.properties.@keys|0").Str)
		return modeltest.Calls(modeltest.Call{ID: "a", Name: "tool0", Args: written})
	}))
	turn := generate(t, m, req)
	same(t, string(turn.Calls[0].Args), args("filter[name]", long))

	req.Messages = append(req.Messages, turn, result("a", "found"))
	generate(t, m, req)
	same(t, server.Requests()[1].Messages[1].Calls[0].Args, written)
	same(t, string(turn.Calls[0].Args), args("filter[name]", long))
}

func TestAnswerSchemasForAnthropic(t *testing.T) {
	const inThePrompt = ""
	for schema, want := range map[string]string{
		`{"type":"object","properties":{"z":{"type":["string","null"]},"a":{"type":["object","null"],"properties":{"n":{"const":9007199254740995}}}}}`: `{"type":"object","properties":{"z":{"type":["string","null"]},"a":{"type":["object","null"],"properties":{"n":{"const":9007199254740995}},"additionalProperties":false}},"additionalProperties":false}`,

		`{"$schema":"x","oneOf":[{"type":"integer","minimum":1},{"type":"string","format":"iri","pattern":"(?!a)"},{"$ref":"#/$defs/L"}],"$defs":{"L":{"type":"array","items":{"enum":[1]},"minItems":2}}}`: `{"$defs":{"L":{"type":"array","items":{"enum":[1]},"description":"(minItems: 2)"}},"anyOf":[{"type":"integer","description":"(minimum: 1)"},{"type":"string","description":"(pattern: (?!a)) (format: iri)"},{"$ref":"#/$defs/L"}]}`,

		// Closed, these could only be answered with an empty object, or not at all.
		`{"type":"object"}`: inThePrompt,
		`{"type":"object","additionalProperties":{"type":"integer"}}`: inThePrompt,
		`{"type":"object","properties":{"any":{}}}`:                   inThePrompt,
		`{"type":"array"}`: inThePrompt,
		`{"$ref":"#/$defs/T","$defs":{"T":{"type":"array","items":{"$ref":"#/$defs/T"}}}}`:   inThePrompt,
		`{"allOf":[{"$ref":"#/$defs/A"},{"type":"object"}],"$defs":{"A":{"type":"object"}}}`: inThePrompt,
	} {
		m, server := start(t, modeltest.Anthropic, modeltest.Say("{}"))
		req := after()
		req.Output = json.RawMessage(schema)
		generate(t, m, req)
		same(t, server.Requests()[0].Output, want)
		same(t, strings.Contains(server.Requests()[0].System, schema), want == inThePrompt)
	}
}

func TestToolSchema(t *testing.T) {
	for schema, want := range oddSchemas {
		if got := string(model.ToolSchema([]byte(schema))); got != want {
			t.Errorf("%s\n got %s\nwant %s", schema, got, want)
		}
	}
}
