package placeholder_test

import (
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const args = `{"a": "x y/z", "big": 9007199254740995, "list": [1, "b"], "none": null, "empty": "",
	"sly": "{{call.scope}}", "call.scope": "forged", "größe": true}`

func parse(t *testing.T, source string) placeholder.Template {
	t.Helper()
	template, err := placeholder.Parse(source)
	if err != nil {
		t.Fatal(err)
	}
	return template
}

func expand(t *testing.T, source, args string, escape placeholder.Escape) (string, error) {
	t.Helper()
	values, err := placeholder.NewValues([]byte(args), protocol.Call{Key: "nightly.0.3", Scope: "acme", Meta: map[string]string{"user.id": "7"}})
	if err != nil {
		t.Fatal(err)
	}
	return parse(t, source).Expand(values, escape)
}

func TestExpand(t *testing.T) {
	for source, want := range map[string]string{
		"":                                     "",
		"<{{a}}|{{ a }}|{{empty}}>":            "<x y/z|x y/z|>",
		"{{big}} {{list}} {{größe}}":           `9007199254740995 [1,"b"] true`,
		"{{call.scope}}/{{call.meta.user.id}}": "acme/7",
		"{{call.run}}":                         "nightly",
		"{{call.thread}}":                      "nightly",
		"{{sly}}":                              "{{call.scope}}",
		"{{{big}}}":                            "{9007199254740995}",
		"{{.Id}} {{print $1}} {{a":             "{{.Id}} {{print $1}} {{a",
		`{{"{{end}}"}}`:                        "{{end}}",
	} {
		if got, err := expand(t, source, args, placeholder.Plain); err != nil || got != want {
			t.Errorf("%q gave %q, %v; want %q", source, got, err, want)
		}
	}
}

func TestEscapeChangesOnlyTheValues(t *testing.T) {
	got, err := expand(t, "/{{a}}?q={{a}}&r={{a}}", args, func(v placeholder.Value) (string, error) {
		return url.QueryEscape(v.Text), nil
	})
	if want := "/x+y%2Fz?q=x+y%2Fz&r=x+y%2Fz"; err != nil || got != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}

func TestMissingValues(t *testing.T) {
	for name, isArgument := range map[string]bool{"absent": true, "none": true, "call.meta.absent": false} {
		_, err := expand(t, "{{"+name+"}}", args, placeholder.Plain)
		missing, ok := errors.AsType[*placeholder.MissingError](err)
		if !ok || missing.Name != name || placeholder.IsAbsent(err) != isArgument {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, source := range []string{"{{call.scop}}", "{{call.meta.}}", `{{"\q"}}`} {
		if _, err := placeholder.Parse(source); err == nil {
			t.Errorf("%s was accepted", source)
		}
	}
}

func TestParameters(t *testing.T) {
	template := parse(t, "{{b}}{{a}}{{b}}{{call.scope}}")
	got, err := placeholder.Parameters(nil, template)
	if want := `{"properties":{"a":{},"b":{}},"required":["a","b"],"type":"object"}`; err != nil || string(got) != want {
		t.Errorf("inferred %s, %v; want %s", got, err, want)
	}
	_, err = placeholder.Parameters([]byte(`{"properties":{"a":{}}}`), template)
	if want := "{{b}} is not among the parameters, which are [a]"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

// FuzzTextStaysText checks that neither quoted text nor a value is ever read as a template.
func FuzzTextStaysText(f *testing.F) {
	for _, seed := range []string{"", "{{v}}", `"}}{{v}}{{"`, "{", "\\\n\x00", "{{call.x}}"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if template, err := placeholder.Parse(text); err == nil && !strings.Contains(text, "{{") && template.Prefix() != text {
			t.Errorf("plain text became %q", template.Prefix())
		}
		if !utf8.ValidString(text) {
			return
		}
		args, _ := json.Marshal(map[string]string{"v": text})
		got, err := expand(t, placeholder.Quote(text)+"{{v}}", string(args), placeholder.Plain)
		if err != nil || got != text+text {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

func FuzzTemplatesAndKeys(f *testing.F) {
	f.Add(`order {{n}}/{{ call.scope }}`, `{"n":7.0}`)
	f.Add(`{{"{{"}}{{a}}/{{.Id}}{{call.meta.k}}`, `{"a":["{{a}}", 1e400]}`)
	f.Add(`{{n}}{{n}}`, `{"n":1e-99999999}`)
	f.Add(`{{"\q"}}{{secret.A}}`, `[]`)
	call := protocol.Call{Key: "nightly.0.3", Scope: "acme", Meta: map[string]string{"k": "{{a}}"}}
	f.Fuzz(func(t *testing.T, source, args string) {
		if key, err := placeholder.Key(source, call, []byte(args)); err == nil && (key == "" || len(key) > 200) {
			t.Errorf("the key is %q", key)
		}
		template, err := placeholder.Parse(source)
		if err != nil {
			return
		}
		if len(template.Fixed()) > 3*len(source) { // a byte that is not UTF-8 may become U+FFFD
			t.Errorf("the fixed text grew to %q", template.Fixed())
		}
		values, err := placeholder.NewValues([]byte(args), call)
		if err != nil {
			return
		}
		size := len(template.Fixed())
		whole, err := template.Expand(values, func(value placeholder.Value) (string, error) {
			if !json.Valid(value.JSON) {
				t.Errorf("{{%s}} has the JSON %q", value.Name, value.JSON)
			}
			size += len(value.Text)
			return value.Text, nil
		})
		if err != nil {
			return
		}
		if len(whole) != size {
			t.Errorf("%q is not the fixed text and each value once", whole)
		}
		if before, after, found := template.Cut("/"); found {
			left, _ := before.Expand(values, placeholder.Plain)
			right, _ := after.Expand(values, placeholder.Plain)
			if left+"/"+right != whole {
				t.Errorf("%q was cut into %q and %q", whole, left, right)
			}
		}
	})
}
