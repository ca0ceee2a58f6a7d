package callfile_test

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/toolpool-dev/toolpool/internal/input/callfile"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const limit = 1 << 20

func read(r io.Reader) (entries []callfile.Entry, err error) {
	for entry, err := range callfile.Read(r, limit) {
		if err != nil {
			return entries, err
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func mustRead(t *testing.T, text string) []callfile.Entry {
	t.Helper()
	entries, err := read(strings.NewReader(text))
	if err != nil {
		t.Fatal(err)
	}
	return entries
}

func brief(entries []callfile.Entry) (text string) {
	for _, e := range entries {
		text += fmt.Sprintf("%d %s %s %s;", e.Line, e.ID, e.Name, e.Args)
	}
	return text
}

const (
	plain     = `{"id": "a", "name": "stock", "args": {"sku": "é", "n": 9007199254740993}}`
	chat      = `{"id": "a", "type": "function", "function": {"name": "stock", "arguments": "{\"sku\":\"é\",\"n\":9007199254740993}"}}`
	item      = `{"id": "fc_1", "call_id": "a", "type": "function_call", "status": "completed", "name": "stock", "arguments": {"sku": "é", "n": 9007199254740993}}`
	block     = `{"type": "tool_use", "id": "a", "name": "stock", "input": {"sku": "é", "n": 9007199254740993}}`
	langChain = `{"type": "ai", "name": "clerk", "content": [` + block + `], "invalid_tool_calls": [], "tool_calls": [` + "\n" + plain + `]}`
)

// shapes each hold the same call, on line 2.
var shapes = map[string]string{
	"plain":              "\n" + plain,
	"another case":       "\n" + `{"ID": "a", "Name": "stock", "Args": {"sku": "é", "n": 9007199254740993}}`,
	"pretty":             "\n" + strings.ReplaceAll(plain, ", ", ",\n  "),
	"array":              "[\n" + plain + "\n]\n[]",
	"batch":              `{"id": "b", "calls": [` + "\n" + plain + `]}`,
	"lone call in batch": `{"calls":` + "\n" + plain + `}`,
	"chat call":          "\n" + chat,
	"chat message":       `{"role": "assistant", "content": null, "function_call": null, "tool_calls": [` + "\n" + chat + `]}`,
	"chat response":      `{"choices": [{"index": 0, "message": {"role": "assistant", "tool_calls": [` + "\n" + chat + `]}}]}`,
	"Responses":          `{"status": "completed", "output": [{"type": "mcp_call", "name": "ran"},` + "\n" + item + `]}`,
	"Responses output":   `[{"type": "reasoning", "summary": []}, {"type": "message", "role": "assistant", "content": [{"type": "output_text"}]},` + "\n" + item + `]`,
	"Anthropic":          `{"type": "message", "role": "assistant", "content": [{"type": "server_tool_use", "name": "ran", "input": {}},` + "\n" + block + `]}`,
	"Anthropic content":  `[{"type": "text", "text": "Checking."},` + "\n" + block + `]`,
	"LangChain":          langChain,
	"LangChain dict":     `{"type": "ai", "data": ` + langChain + `}`,
	"LangChain dump":     `{"lc": 1, "type": "constructor", "id": ["AIMessage"], "kwargs": ` + langChain + `}`,
}

func TestEveryShapeHoweverSaved(t *testing.T) {
	const want = `2 a stock {"sku":"é","n":9007199254740993};`
	for name, text := range shapes {
		windows := strings.ReplaceAll(text, "\n", "\r\n") + "\r\n\r\n"
		wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
		if err != nil {
			t.Fatal(err)
		}
		for saved, r := range map[string]io.Reader{
			"clean":        strings.NewReader(text),
			"BOM and CRLF": strings.NewReader("\ufeff" + windows),
			"UTF-16":       strings.NewReader(wide),
			"dripped":      iotest.OneByteReader(strings.NewReader(text)),
		} {
			if entries, err := read(r); err != nil || brief(entries) != want {
				t.Errorf("%s, %s: got %s, %v", name, saved, brief(entries), err)
			}
		}
	}
}

func TestBadArgumentsAreLeftForThePool(t *testing.T) {
	deep := strings.Repeat("[", 500) + strings.Repeat("]", 500)
	for given, want := range map[string]string{
		`""`: `{}`, `null`: `{}`, `"null"`: `{}`, `[1]`: `[1]`, deep: deep,
		`"{\"body\": \"first li"`: `"{\"body\": \"first li"`,
		`{"a": 1.50, "a": 1e400}`: `{"a":1.50,"a":1e400}`,
		`{"a": "\ud83d <\u00e9"}`: `{"a":"\ud83d <\u00e9"}`,
	} {
		got := brief(mustRead(t, `{"name": "x", "args": `+given+"}\n"+`{"id": 7, "name": "y"}`))
		if got != "1  x "+want+";2 7 y {};" {
			t.Errorf("%.40s gave %.80s", given, got)
		}
	}
}

func TestLangChainsInvalidCallsAreKept(t *testing.T) {
	got := brief(mustRead(t, `{"invalid_tool_calls": [{"type": "invalid_tool_call", "id": "b", "name": null, "args": "{", "error": "cut"}],
		"tool_calls": [{"id": "a", "name": "x", "args": {}}]}`))
	if want := `2 a x {};1 b  "{";`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestNoCalls(t *testing.T) {
	for _, text := range []string{"", "\ufeff\r\n", "[]", `{"calls": []}`, `{"role": "assistant", "content": "Done."}`} {
		if entries := mustRead(t, text); len(entries) > 0 {
			t.Errorf("%q gave %s", text, brief(entries))
		}
	}
}

func TestABatchLendsItsScopeAndMeta(t *testing.T) {
	got := mustRead(t, `{"calls": [{"name": "x", "scope": "own", "meta": {"User": 42}}, {"name": "y"}], "scope": "acme", "meta": {"team": "t"}}`)
	if s := fmt.Sprintln(got[0].Scope, got[0].Meta, got[1].Scope, got[1].Meta); s != "own map[User:42 team:t] acme map[team:t]\n" {
		t.Error(s)
	}
}

func TestExportedLines(t *testing.T) {
	got := mustRead(t, `{"key": "r.0.0", "tool_call_id": "a", "name": "x", "status": "ok", "content": "1", "value": 9007199254740993, "attempts": 1, "args": {"n": 1}, "scope": "acme"}
		{"key": "r.0.1", "name": "x", "status": "error", "content": "Error", "error": {"kind": "timeout", "message": "slow"}}
		{"key": "r.0.2", "name": "x", "status": "pending", "state": "held", "content": "", "args": {}}`)
	bare := protocol.ToolCall{Name: "x", Args: json.RawMessage(`{}`)}
	want := []callfile.Entry{
		{Line: 1, Scope: "acme", ToolCall: protocol.ToolCall{ID: "a", Name: "x", Args: json.RawMessage(`{"n":1}`)}, Recorded: &protocol.Result{
			Key: "r.0.0", ToolCallID: "a", Name: "x", Status: "ok", Content: "1", Value: json.RawMessage("9007199254740993"), Attempts: 1,
		}},
		{Line: 2, ToolCall: bare, Recorded: &protocol.Result{
			Key: "r.0.1", Name: "x", Status: "error", Content: "Error", Error: &protocol.Error{Kind: "timeout", Message: "slow"},
		}},
		{Line: 3, ToolCall: bare},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
