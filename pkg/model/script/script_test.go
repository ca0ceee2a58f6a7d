package script_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func load(t *testing.T, text string) (*script.Model, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "s.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return script.Load(path)
}

func TestPlaysFromTheLastUserMessage(t *testing.T) {
	m, err := load(t, `
turns:
  - calls: [{id: sum, name: add}, {name: now}]
  - calls: [{name: a}, {name: b}]
  - say: "{{prompt}} {{ result sum }} {{results}}"
`)
	if err != nil {
		t.Fatal(err)
	}
	history := []protocol.Message{{Role: protocol.RoleUser, Content: "old"}, {Role: protocol.RoleAssistant}, {Role: protocol.RoleUser, Content: "new"}}
	var streamed string
	for _, results := range [][]string{{"120", "noon"}, {"A", "{{prompt}}"}, nil} {
		turn, err := m.Generate(t.Context(), model.Request{Messages: history, OnText: func(text string) { streamed += text }})
		if err != nil || len(turn.Calls) != len(results) || turn.Content != streamed {
			t.Fatalf("got %+v, %v", turn, err)
		}
		history = append(history, turn)
		for _, result := range results {
			history = append(history, protocol.Message{Role: protocol.RoleTool, Content: result})
		}
	}
	if want := "new 120 A\n{{prompt}}"; streamed != want {
		t.Errorf("said %q, want %q", streamed, want)
	}
	_, err = m.Generate(t.Context(), model.Request{Messages: history})
	if failure, ok := errors.AsType[*model.Error](err); !ok || failure.Temporary || !strings.Contains(failure.Message, "no turn 4") {
		t.Errorf("past the end: %v", err)
	}
}

func TestArgumentsAreAsWritten(t *testing.T) {
	const want = `{"z":123456789012345678901234567890,"a":[-9007199254740995,1.50,1e3,"7","0042",true,null],"t":"12\n"}`
	const yaml = `# a comment
Turns:

  - calls:
      - Name: f
        args:
          z: 123456789012345678901234567890
          a: [-9007199254740995, 1.50, 1e3, "7", 0042, True, ~]
          t: |
            12
`
	for _, text := range []string{yaml, "\uFEFF" + strings.ReplaceAll(yaml, "\n", "\r\n"), "---\n" + yaml, "{\n\t\"turns\":[{\"calls\":[{\"name\":\"f\",\"args\":" + want + "}]}]\n}"} {
		m, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		turn, err := m.Generate(t.Context(), model.Request{})
		if err != nil || turn.Calls[0].ID != "call_1_1" || string(turn.Calls[0].Args) != want {
			t.Errorf("%q gave %s, %v", text, turn.Calls, err)
		}
	}
}

func TestMistakesHaveTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"":                                ":1: the script has no turns",
		"turns:":                          ":1: the script has no turns",
		"- say: hi":                       ":1: a script must be a map",
		"turns:\n  say: hi":               ":2: turns must be a list",
		"# c\r\nturns:\r\n  - sey: hi":    `:3: unknown key "sey"`,
		"turns:\n  - say: a\n    Say: b":  ":3: say is given twice",
		"turns:\n  - say:":                ":2: a turn needs say",
		"turns:\n  - say: [a]":            ":2: say must be text",
		"turns:\n  - say: {{results}}":    ":2: say must be text: put it in quotes",
		"turns:\n  - say: \"open":         ":2: this is not valid YAML",
		"turns:\n  - say: a {{reslts}}":   `:2: "{{reslts}}" is not a placeholder`,
		"turns:\n  - say: a {{result x}}": `:2: no call in an earlier turn has the id "x"`,
		"turns:\n  - calls:\n    - id: a": ":3: a call needs the name",
		"turns:\n  - say: !important hi":  ":2: a script takes no YAML tags",
		"turns:\n- calls:\n  - {name: f, args: {a: 1, a: 2}}":           `:3: "a" is given twice`,
		"turns:\n- calls:\n  - {name: f, args: {<<: {a: 1}}}":           ":3: a script merges no maps",
		"turns: []\n---\nturns: []":                                     ":3: a second document",
		"turns: " + strings.Repeat("[", 200) + strings.Repeat("]", 200): ":1: values are nested deeper",
		"turns:\n  - calls:\n    - name: f\n      args: 3":              ":4: args must be a map",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), "s.yaml"+want) {
			t.Errorf("%.60q gave %v, want %s", text, err, want)
		}
	}
}

func TestAliasesAndJSONEscapes(t *testing.T) {
	const want = `{"a":"😀/\\ud83d\\ude00"}`
	for _, text := range []string{
		`{"turns": [{"calls": [{"name": "f"}, {"name": "f", "args": {"a": "\ud83d\uDE00\/\\ud83d\\ude00"}}]}]}`,
		`turns: [{calls: [{name: &n f, args: &args {a: '😀/\ud83d\ude00'}}, {name: *n, args: *args}]}]`,
	} {
		m, err := load(t, text)
		if err != nil {
			t.Fatal(err)
		}
		turn, err := m.Generate(t.Context(), model.Request{})
		if err != nil || turn.Calls[1].Name != "f" || string(turn.Calls[1].Args) != want {
			t.Errorf("%s gave %s, %v", text, turn.Calls, err)
		}
	}
}
