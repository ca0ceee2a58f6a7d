package yamlfile_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
)

// asJSON returns what a file holds, or else its error.
func asJSON(path, text string) string {
	root, err := yamlfile.Parse(path, []byte(text))
	var value any
	if err == nil {
		err = root.Decode(&value)
	}
	if err != nil {
		return err.Error()
	}
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func TestAJSONFileIsBlamedAsJSON(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": \"\\ud83d\\ude00\", // why\n\"b\" 1}": "f.JSON:3: this is not valid JSON: invalid character '1'",
		"{\n\"a\": [1,\n":                   "f.JSON:2: this is not valid JSON: unexpected end",
		"{\"a\": [ // why\n\"b\",\n'c']}\n": "f.JSON:3: this is not valid JSON: invalid character '\\''",
	} {
		if got := asJSON("f.JSON", text); !strings.HasPrefix(got, want) {
			t.Errorf("%q gave %s, want %s", text, got, want)
		}
	}
}

// commented are JSON objects whose a is ["-y", "--read-only"], with a comment on their second line.
var commented = []string{
	"{\"a\": [\"-y\",\n// keep it safe\n\"--read-only\"]}",
	"{\"a\": [\"-y\",\r// keep it safe\r\"--read-only\"]}",
	"{\"a\": [\"-y\",\r\n\t//safe,really\r\n\t\"--read-only\",\r\n],}",
	"{\"a\": [\"-y\",\n// \"--write\",\n\"--read-only\"]}",
	"{\"a\": [\"-y\",\n// note: it's [safe #1\n\"--read-only\"]}",
	"{\"a\": [\"-y\",\n/*safe*/\"--read-only\"]}",
	"{\"a\": [\"-y\",\n/* one\n * two: {\n * three\n */ \"--read-only\"]}",
	"{\"a\": [\"-y\",\n\"--read-only\" // see https://a.example\n]}",
	"{\"a\": [\"-y\", \"--read-only\",\n//safe\n]}",
	"{\n/* safe */ \"a\": [\"-y\", \"--read-only\"]}",
	"{\n// safe\n\"a\": [\"-y\", \"--read-only\"]}",
}

func TestAJSONFileMayHaveCommentsAndTrailingCommas(t *testing.T) {
	for _, text := range commented {
		for _, path := range []string{"f.json", "f.jsonc", "f.yaml"} {
			if got := asJSON(path, "\t// start\n"+text+" // end"); got != `{"a":["-y","--read-only"]}` {
				t.Errorf("%s, %q gave %s", path, text, got)
			}
		}
	}
}

func TestAJSONCommentInYAMLIsRefusedAsAComment(t *testing.T) {
	texts := []string{
		"a: [-y,\n  // keep it safe\n  --read-only]", "a: {\"b\":\n  60// seconds\n}", "a:\n  // b: c\n  d: e",
		"a:\n  // keep it safe\n  - --read-only", "url: https://a.example\n// why\nb: c",
	}
	for _, text := range commented {
		texts = append(texts, "pasted: "+text)
	}
	for _, text := range texts {
		if got := asJSON("f.yaml", text); !strings.HasPrefix(got, "f.yaml:2: YAML has no // or /* */ comments") {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestTextStaysText(t *testing.T) {
	for text, want := range map[string]any{
		`{"a": "// b /* c */ ,]"}`:                "// b /* c */ ,]",
		"{\"a\": \"b \u0085 \u2028 c\x7f\"}":      "b \u0085 \u2028 c\x7f",
		"a: |\n  {\"b\": 1 // c\n  }":             "{\"b\": 1 // c\n}",
		"a: // is floor division":                 "// is floor division",
		`a: [//title, /*, 7 // 2, "// b", "{x}"]`: []string{"//title", "/*", "7 // 2", "// b", "{x}"},
	} {
		encoded, _ := json.Marshal(want)
		if got := asJSON("f.yaml", text); got != fmt.Sprintf(`{"a":%s}`, encoded) {
			t.Errorf("%q gave %s", text, got)
		}
	}
}
