package args

import (
	"encoding/json"
	"strings"
	"testing"
)

const plainSchema = `{"type":"object","required":["n"],"additionalProperties":false,"properties":{
	"n":{"type":"integer","description":"A count."},"x":{"type":"number"},"on":{"type":"boolean"},"a\\u0062":{"type":"string"},
	"tags":{"type":"array","items":{"type":"string"}},"any":{"type":"array"},"small":{"type":"integer","maximum":3},
	"page":{"type":"object","properties":{"size":{"type":"integer","default":10}}},
	"lost":{"type":"object","required":["unlisted"]},
	"linked":{"type":"object","properties":{"size":{"$ref":"#/properties/page/properties/size"}}}}}`

// FuzzPlain holds the quick check to the validator: what it passes, that must return unchanged.
func FuzzPlain(f *testing.F) {
	schema, err := Compile(json.RawMessage(plainSchema))
	if err != nil {
		f.Fatal(err)
	}
	for _, raw := range []string{
		`{"n":1}`, `{ "x":-1.5, "on":true, "n":-0, "tags":["a","\n"], "page":{"size":2}, "any":[] }`,
	} {
		if !schema.plain.passes([]byte(raw)) {
			f.Errorf("%s goes to the validator", raw)
		}
		f.Add(raw)
	}
	for _, raw := range []string{`{}`, `[]`, `{"n":1.0}`, `{"n":1e2}`, `{"n":"1"}`, `{"n":null}`, `{"n":1} 2`, `{"n":1`, `{"n":01}`} {
		f.Add(raw)
	}
	for _, field := range []string{
		``, `"n":2`, `"x":1e999`, `"x":` + strings.Repeat("1", maxNumberLength+1), `"on":"true"`, `"on":null`, `"other":1`, `"a\u0062":""`,
		`"tags":[1]`, `"tags":["a",]`, `"tags":["a"}`, "\"tags\":[\"\xff\"]", `"tags":["\ud800"]`, `"any":[1e999]`, `"small":4`,
		`"page":{}`, `"lost":{}`, `"linked":{}`,
	} {
		f.Add(`{"n":1,` + field + `}`)
	}
	thorough := &Schema{root: schema.root, plain: &plain{}}
	f.Fuzz(func(t *testing.T, raw string) {
		if !schema.plain.passes([]byte(raw)) {
			return
		}
		if checked, err := thorough.Check(json.RawMessage(raw)); err != nil || string(checked) != strings.TrimSpace(raw) {
			t.Errorf("%s was passed, but the validator gives %s, %v", raw, checked, err)
		}
	})
}
