package args_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
)

func TestRepairDropsOnlyWhatIsInvalid(t *testing.T) {
	const draft7 = `"$schema":"http://json-schema.org/draft-07/schema#"`
	for schema, want := range map[string]string{
		`{"type":"object","maximum":9007199254740995}`: `{"type":"object","maximum":9007199254740995}`,
		`[]`:                                `{"type":"object"}`,
		`{"type":"object","properties":[]}`: `{"type":"object","properties":{}}`,
		`{"properties":{"z.*":{"type":"text","minimum":1},"0":[],"a":{"required":true}}}`:                              `{"properties":{"z.*":{"minimum":1},"0":{},"a":{}}}`,
		`{"required":["a",1,2],"type":["object","dict"],"title":"T"}`:                                                  `{"title":"T"}`,
		`{"anyOf":[{"pattern":"("},{"exclusiveMinimum":true,"minimum":0}]}`:                                            `{"anyOf":[{},{"minimum":0}]}`,
		`{"items":[{"type":"string"}],"description":null}`:                                                             `{"items":{}}`,
		`{"patternProperties":{"(":{}},"title":"T"}`:                                                                   `{"patternProperties":{},"title":"T"}`,
		`{` + draft7 + `,"items":{"type":"int","minimum":1}}`:                                                          `{` + draft7 + `,"items":{"minimum":1}}`,
		`{"$schema":"https://schemas.invalid/mine#","type":"object"}`:                                                  `{"type":"object"}`,
		`{"allOf":[{"$ref":"#/$defs/gone"},{"$ref":"#/$defs/a"},{"$ref":"#b"},{"$ref":"c.json#/d"}],"$defs":{"a":{}}}`: `{"allOf":[{},{"$ref":"#/$defs/a"},{},{}],"$defs":{"a":{}}}`,
		`{"nullable":true,"oneOf":[{"type":"int"}]}`:                                                                   `{"nullable":true,"oneOf":[{}]}`,
	} {
		got, dropped, err := args.Repair([]byte(schema))
		if err != nil || string(got) != want || (len(dropped) == 0) != (schema == want) {
			t.Errorf("%s: got %s, %q, %v; want %s", schema, got, dropped, err, want)
		}
	}
}
