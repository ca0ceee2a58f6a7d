package model_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/model"
)

// oddSchemas maps parameters to the form that a provider gets.
var oddSchemas = map[string]string{
	``:                  `{"type":"object","properties":{}}`,
	`true`:              `{"type":"object","properties":{}}`,
	`{"type":"object"}`: `{"type":"object","properties":{}}`,
	`{"type":"object","properties":{"z":{"maximum":9007199254740995},"a":{"default":{"type":"x"}}}}`: `{"type":"object","properties":{"z":{"maximum":9007199254740995},"a":{"default":{"type":"x"}}}}`,

	`{"properties":{"items":{"anyOf":[{"type":["array","null"]},{"type":"array","items":{"type":"array"}}]}}}`: `{"properties":{"items":{"anyOf":[{"type":["array","null"],"items":{}},{"type":"array","items":{"type":"array","items":{}}}]}},"type":"object"}`,

	`{"anyOf":[{"properties":{"by":{"const":1},"id":{}},"required":["by","id"]},{"properties":{"by":{"const":2}},"required":["by"]}]}`: `{"properties":{"by":{"anyOf":[{"const":1},{"const":2}]},"id":{}},"required":["by"],"type":"object"}`,

	`{"allOf":[{"properties":{"a":{}},"required":["a"]},{"required":["b"]}],"not":{}}`: `{"properties":{"a":{}},"required":["a","b"],"type":"object"}`,

	`{"$ref":"#/$defs/A","$defs":{"A":{"$ref":"#/$defs/A","properties":{"a":{}}}}}`: `{"$defs":{"A":{"$ref":"#/$defs/A","properties":{"a":{}}}},"properties":{"a":{}},"type":"object"}`,
}

func TestToolSchema(t *testing.T) {
	for schema, want := range oddSchemas {
		if got := string(model.ToolSchema([]byte(schema))); got != want {
			t.Errorf("%s\n got %s\nwant %s", schema, got, want)
		}
	}
}
