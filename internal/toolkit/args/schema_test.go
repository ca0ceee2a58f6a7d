package args_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
)

const order = `{"type":"object","additionalProperties":false,"properties":{
	"qty":{"type":"integer","minimum":1}, "ref":{"type":"string"}, "rush":{"type":"boolean"},
	"skus":{"type":"array","items":{"type":"string"}}, "size":{"enum":[1,2]},
	"either":{"anyOf":[{"type":"integer"},{"type":"string"}]},
	"maybe":{"anyOf":[{"type":"number"},{"type":"null"}]},
	"lines":{"type":"array","items":{"$ref":"#/$defs/line"}}},
	"$defs":{"line":{"type":"object","required":["sku"],"properties":{
		"sku":{"type":"string"}, "n":{"type":"integer","default":1}, "note":{"type":"string","default":null}}}}}`

var coercions = map[string]string{
	`{"ref": "7", "qty": 7}`:                                               `{"ref": "7", "qty": 7}`,
	`{"qty":"7","skus":"[\"A\"]","ref":"0042"}`:                            `{"qty":7,"ref":"0042","skus":["A"]}`,
	`{"qty":"9007199254740995","ref":"<"}`:                                 `{"qty":9007199254740995,"ref":"<"}`,
	`{"qty":7.0,"rush":"true","size":"2"}`:                                 `{"qty":7,"rush":true,"size":2}`,
	`{"qty":"1e3","ref":null}`:                                             `{"qty":1000}`,
	`{"either":"7","maybe":"1.5"}`:                                         `{"either":"7","maybe":1.5}`,
	`{"maybe":null}`:                                                       `{"maybe":null}`,
	`{"lines":"[{\"sku\":\"A\",\"n\":\"2\"},{\"sku\":\"B\",\"n\":null}]"}`: `{"lines":[{"n":2,"sku":"A"},{"n":1,"sku":"B"}]}`,
}

func compile(t testing.TB, source string) *args.Schema {
	t.Helper()
	schema, err := args.Compile([]byte(source))
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func TestCheckCoercesAsTheSchemaDirects(t *testing.T) {
	schema := compile(t, order)
	for input, want := range coercions {
		if got, err := schema.Check([]byte(input)); err != nil || string(got) != want {
			t.Errorf("%s: got %s, %v; want %s", input, got, err, want)
		}
	}
}

func TestCheckFollowsOddSchemas(t *testing.T) {
	for _, c := range []struct{ name, schema, input, want string }{
		{"anyOf at the root", `{"anyOf":[{"required":["a"]},{"properties":{"b":{"type":"integer"}}}]}`, `{"b":"1"}`, `{"b":1}`},
		{"a default that holds itself", `{"properties":{"a":{"$ref":"#","default":{}}}}`, `{}`, `{"a":{}}`},
		{"a default that breaks a rule", `{"maxProperties":1,"properties":{"a":{"default":1}}}`, `{"b":2}`, `{"b":2}`},
		{"if and then", `{"if":{"required":["a"]},"then":{"properties":{"a":{"type":"integer"}}}}`, `{"a":"1"}`, `{"a":1}`},
		{"pattern fields", `{"patternProperties":{"^n":{"type":"integer"}}}`, `{"n":"1","s":"1"}`, `{"n":1,"s":"1"}`},
		{
			"a draft 7 tuple", `{"$schema":"http://json-schema.org/draft-07/schema#","properties":{"p":{"items":[{"type":"integer"}]}}}`,
			`{"p":["1","2"]}`, `{"p":[1,"2"]}`,
		},
	} {
		if got, err := compile(t, c.schema).Check([]byte(c.input)); err != nil || string(got) != c.want {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestCheckNamesEachBadField(t *testing.T) {
	schema := compile(t, order)
	for input, want := range map[string]string{
		`{"qty":0,"lines":[{}],"a b":1,"ref":42}`: `["a b"]: is not a known field; lines[0].sku: is required; ` +
			`qty: must be at least 1; ref: must be string, not number`,
		`{"qty":"0042"}`:                  "qty: must be integer, not string",
		`{"qty":7.5}`:                     "qty: must be integer, not number",
		`{"size":3}`:                      "size: must be one of [1,2]",
		`{"maybe":true}`:                  "either (maybe: must be null, not boolean) or (maybe: must be number, not boolean)",
		`{"qty":1e999999}`:                "qty: a number may have at most",
		`{"qty":1e-99999999999999999999}`: "qty: a number may have at most",
		`{"qty":"1e999999"}`:              "qty: must be integer",
		`{"qty":` + strings.Repeat("9", 1<<20) + `}`:    "qty: a number may have at most",
		`{"skus":[` + strings.Repeat("1,", 999) + `1]}`: "and 950 more",
	} {
		_, err := schema.Check([]byte(input))
		wantInvalid(t, input, err, want)
	}
}

func TestValidateCoercesNothing(t *testing.T) {
	schema := compile(t, `{"type":"array","items":{"type":"integer","maximum":9007199254740992}}`)
	want := "[1]: must be integer, not string; [2]: must be at most 9007199254740992"
	if err := schema.Validate([]byte(`[1,"2",9007199254740993]`)); fmt.Sprint(err) != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestCompileRefuses(t *testing.T) {
	file := filepath.Join(t.TempDir(), "other.json")
	if err := os.WriteFile(file, []byte(`{}`), 0o600); err != nil {
		t.Fatal(err)
	}
	for source, want := range map[string]string{
		`{"$ref":"file://` + filepath.ToSlash(file) + `"}`: "not loaded",
		`{"properties":{"a":{"type":"text"}}}`:             "properties.a.type",
		`{"pattern":"("}`:                                  "missing closing )",
		`{"type":`:                                         "ends too early",
	} {
		if _, err := args.Compile([]byte(source)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", source, err, want)
		}
	}
}

// What Check accepts is valid as it stands, and a second check leaves it alone.
func FuzzCheck(f *testing.F) {
	schema := compile(f, order)
	for input := range coercions {
		f.Add(input)
	}
	f.Fuzz(func(t *testing.T, input string) {
		once, err := schema.Check([]byte(input))
		if err != nil {
			wantInvalid(t, input, err, "")
			return
		}
		if err := schema.Validate(once); err != nil {
			t.Fatalf("%s is not valid: %v", once, err)
		}
		if twice, err := schema.Check(once); err != nil || !bytes.Equal(once, twice) {
			t.Fatalf("%s became %s, %v", once, twice, err)
		}
	})
}

func BenchmarkArguments(b *testing.B) {
	schema := compile(b, order)
	rest := `,"rush":true,"skus":["A-100","B-200"],"ref":"` + strings.Repeat("x", 145) + `"}`
	valid, loose := []byte(`{"qty":7`+rest), []byte(`{"qty":"7"`+rest)
	for name, run := range map[string]func() ([]byte, error){
		"CheckValid":   func() ([]byte, error) { return schema.Check(valid) },
		"CheckCoerced": func() ([]byte, error) { return schema.Check(loose) },
		"Object":       func() ([]byte, error) { return args.Object(valid) },
		"Canonical":    func() ([]byte, error) { return args.Canonical(valid) },
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, err := run(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestNullableFieldsKeepTheirNull(t *testing.T) {
	for _, field := range []string{
		`"type":"string","nullable":true`, `"type":["string"],"x-nullable":true`, `"type":"string","enum":["a"],"nullable":true`,
		`"$ref":"#/$defs/text","nullable":true`, `"allOf":[{"$ref":"#/$defs/text"}],"nullable":true`,
		`"anyOf":[{"type":"string"}],"nullable":true`, `"oneOf":[{"type":"string"}],"nullable":true`, `"$ref":"#/$defs/maybe"`,
	} {
		schema := compile(t, `{"properties":{"nullable":true,"default":{`+field+`}},
			"$defs":{"text":{"type":"string"},"maybe":{"type":"string","nullable":true}}}`)
		if got, err := schema.Check([]byte(`{"default":null}`)); string(got) != `{"default":null}` {
			t.Errorf("%s: got %s, %v", field, got, err)
		}
		if _, err := schema.Check([]byte(`{"default":1}`)); err == nil {
			t.Errorf("%s took a number", field)
		}
	}
}
