package yamlfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/jsonc"
)

// fromJSON rewrites a file that is all JSON, with or without comments and trailing commas, as YAML
// that has the same values on the same lines. It returns any other file as it is.
func fromJSON(text []byte) []byte {
	standard := jsonc.ToJSON(text)
	if !json.Valid(standard) {
		return text
	}
	// A tab in JSON is never within a string, and YAML refuses one before the first bracket.
	standard = bytes.ReplaceAll(standard, []byte("\t"), []byte(" "))
	return jsonOnly.ReplaceAllFunc(standard, asYAMLEscape)
}

// jsonOnly finds what the YAML library refuses in a string, or takes for a line break: \/, the
// surrogate pairs that JSON writes an emoji as, and some control characters. It takes \\ too, so
// that the second backslash starts no match.
var jsonOnly = regexp.MustCompile(`\\[\\/]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..|[\x7f-\x9f\x{2028}\x{2029}\x{fffe}\x{ffff}]`)

func asYAMLEscape(written []byte) []byte {
	var char string
	_ = json.Unmarshal(fmt.Appendf(nil, `"%s"`, written), &char) // it is part of valid JSON
	return fmt.Appendf(nil, `\U%08X`, []rune(char)[0])
}

// jsonError says why a file that is named as JSON is not JSON. For any other file it is nil.
func jsonError(path string, text []byte) error {
	if extension := strings.ToLower(filepath.Ext(path)); extension != ".json" && extension != ".jsonc" {
		return nil
	}
	bad, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(jsonc.ToJSON(text), new(json.RawMessage)))
	if !ok {
		return nil
	}
	return fmt.Errorf("%s:%d: this is not valid JSON: %w (check the commas, quotes and brackets, and remove any Markdown fence)",
		path, lineAt(text, int(bad.Offset)-1), bad)
}

func lineAt(text []byte, offset int) int {
	return 1 + bytes.Count(text[:min(max(offset, 0), len(text))], []byte("\n"))
}
