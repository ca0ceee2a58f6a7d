package yamlfile_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/yamlfile"
)

func TestAJSONFileIsBlamedAsJSON(t *testing.T) {
	for text, want := range map[string]string{
		"{\n\"a\": \"\\ud83d\\ude00\",\n}": "f.JSON:3: this is not valid JSON: invalid character '}'",
		"{\n\"a\": [1,\n":                  "f.JSON:2: this is not valid JSON: unexpected end",
	} {
		if _, err := yamlfile.Parse("f.JSON", []byte(text)); !strings.HasPrefix(fmt.Sprint(err), want) {
			t.Errorf("%q gave %v, want %s", text, err, want)
		}
	}
}
