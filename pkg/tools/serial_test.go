package tools_test

import (
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestABadSerialKeyIsRefusedWhenTheToolIsMade(t *testing.T) {
	type In struct {
		Order int `json:"order"`
	}
	if err := echo[In](tools.Serial("order {{order}} {{call.run}} {{call.meta.user}}")).Err(); err != nil {
		t.Error(err)
	}
	for key, want := range map[string]string{
		"":             "it is blank",
		" ":            "it is blank",
		"{{call.nun}}": "{{call.nun}} is not known",
		"{{ordre}}":    "{{ordre}} is not among the parameters, which are [order]",
		"{order}":      "it has braces that are no placeholder",
		"{{.Order}}":   "it has braces that are no placeholder",
	} {
		if err := echo[In](tools.Serial(key)).Err(); err == nil || !strings.Contains(err.Error(), "tool echo: serial: "+want) {
			t.Errorf("%q: got %v, want %q", key, err, want)
		}
	}
	if echo[struct{}](tools.Serial("{{order}}")).Err() == nil {
		t.Error("a tool without arguments took a key that names one")
	}
}
