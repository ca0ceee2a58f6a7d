package schema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
)

var seeds = []string{
	`{}`,
	`true`,
	`{"type":"object","properties":{"a b":{"type":"array"},"n":{"maximum":9007199254740993,"exclusiveMaximum":true}},"required":["a b"]}`,
	`{"$ref":"#/$defs/a~1b","$defs":{"a/b":{"properties":{"é":{"$ref":"#/properties/%C3%A9"}},"allOf":[{"$ref":"#"}]}}}`,
	`{"oneOf":[{"properties":{"k":{"const":1}},"required":["k"]},{"properties":{"k":{"enum":["x"]}}}],"not":{}}`,
	`{"type":"object","properties":{"p":{"type":"string","pattern":"(?=a)\\b","format":"x","description":"\"d\""}},"additionalProperties":false}`,
	`{"patternProperties":{"\\pL":{"items":[{"type":["array","null"]}],"additionalItems":false}},"propertyNames":{"minLength":1}}`,
	`{"anyOf":[{"properties":{"a":1}},{"properties":{"a":[]}}],"required":true,"properties":null}`,
}

// checkCopy allows a copy to grow by escapes, hashed names and keywords that are written out, but not by a power.
func checkCopy(t *testing.T, original string, copied json.RawMessage) {
	t.Helper()
	if !json.Valid(copied) || len(copied) > 100+20*len(original) {
		t.Fatalf("%s became %s", original, copied)
	}
}

// chain returns a schema in which each of n definitions refers to the next.
func chain(n int) string {
	links := make([]string, n)
	for i := range links {
		links[i] = fmt.Sprintf(`"d%d":{"type":"object","properties":{"next":{"$ref":"#/$defs/d%d"}}}`, i, i+1)
	}
	return fmt.Sprintf(`{"$ref":"#/$defs/d0","$defs":{%s,"d%d":{"type":"string"}}}`, strings.Join(links, ","), n)
}

func TestAChainOfReferencesIsNotReadAgainFromEachLink(t *testing.T) {
	cost := func(links int) float64 {
		text := json.RawMessage(chain(links))
		return testing.AllocsPerRun(1, func() {
			if schema.Answer(text, schema.AnthropicAnswer) == nil {
				t.Fatal("the schema was given up")
			}
		})
	}
	if short, long := cost(25), cost(100); long > 8*short {
		t.Errorf("25 links take %.0f allocations, and 100 take %.0f", short, long)
	}
}

func FuzzMending(f *testing.F) {
	for _, seed := range append(seeds, chain(10)) {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if !json.Valid([]byte(text)) {
			t.Skip()
		}
		original := json.RawMessage(text)
		for _, use := range []schema.Use{schema.AnyTool, schema.OpenAITool, schema.AnthropicTool} {
			copied, _ := schema.Tool(original, use)
			checkCopy(t, text, copied)
			root := gjson.ParseBytes(copied).Map()
			combined := slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "not"}, func(key string) bool { return root[key].Exists() })
			if root["type"].Str != "object" || !root["properties"].IsObject() || combined {
				t.Fatalf("the root of %s is no plain object", copied)
			}
		}
		for _, use := range []schema.Use{schema.OpenAIAnswer, schema.AnthropicAnswer} {
			if copied := schema.Answer(original, use); copied != nil {
				checkCopy(t, text, copied)
			}
		}
		if string(original) != text {
			t.Fatalf("the original became %s", original)
		}
	})
}

func FuzzRenamedArgumentsComeBack(f *testing.F) {
	f.Add("a b", `"a b":`)
	f.Add("", `\`)
	f.Add("<größe>\"", "größe")
	f.Fuzz(func(t *testing.T, name, value string) {
		if !utf8.ValidString(name) || !utf8.ValidString(value) {
			t.Skip()
		}
		parameters, _ := json.Marshal(map[string]any{"properties": map[string]any{name: true}})
		copied, renames := schema.Tool(parameters, schema.AnthropicTool)
		offered := gjson.GetBytes(copied, "properties.@keys.0").Str
		argsWith := func(key string) any { return map[string]any{key: []any{name, map[string]any{key: value}}} }
		args, _ := json.MarshalIndent(argsWith(name), "", " ")
		sent := renames.Apply(args)
		var got any
		if err := json.Unmarshal(sent, &got); err != nil || !reflect.DeepEqual(got, argsWith(offered)) {
			t.Fatalf("%s became %s, for the schema %s", args, sent, copied)
		}
		if back := renames.Undo(sent); !bytes.Equal(back, args) {
			t.Fatalf("%s came back as %s", args, back)
		}
	})
}
