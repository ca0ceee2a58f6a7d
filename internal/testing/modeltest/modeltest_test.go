package modeltest_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// complaints stands in for the test that a server would fail.
type complaints struct {
	testing.TB
	said chan string
}

func (c complaints) Errorf(format string, a ...any) {
	first, _, _ := strings.Cut(fmt.Sprintf(format, a...), "\n")
	c.said <- first
}

// expect posts a request, and checks that it is refused for the wanted reason, or accepted if there is none.
func expect(t *testing.T, provider modeltest.Provider, messages, more, want string) {
	t.Helper()
	test := complaints{t, make(chan string, 1)}
	server := modeltest.Start(test, provider, modeltest.Say("ok"))
	path := map[modeltest.Provider]string{modeltest.OpenAI: "/chat/completions", modeltest.Responses: "/responses", modeltest.Anthropic: "/v1/messages"}[provider]
	field := map[bool]string{false: `"max_tokens":9,"messages"`, true: `"store":false,"input"`}[provider == modeltest.Responses]
	body := `{"model":"m","stream":true,` + field + `:[{"role":"user","content":"hi"}` + messages + `]` + more + `}`
	req, _ := http.NewRequest(http.MethodPost, server.URL+path, strings.NewReader(body))
	req.Header.Set("Anthropic-Version", "2026-10-21")
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	var said string
	if res.StatusCode == http.StatusBadRequest {
		said = <-test.said
	}
	if (said == "") != (want == "") || !strings.Contains(said, want) {
		t.Errorf("%s\ngot status %d and %q, want %q", body, res.StatusCode, said, want)
	}
}

func TestOpenAIRefusesBadHistory(t *testing.T) {
	call := func(id, name, args string) string {
		return fmt.Sprintf(`,{"role":"assistant","tool_calls":[{"id":%q,"function":{"name":%q,"arguments":%s}}]}`, id, name, args)
	}
	result := func(id, text string) string {
		return fmt.Sprintf(`,{"role":"tool","tool_call_id":%q,"content":%q}`, id, text)
	}
	asked, answered := call("a:0", "f", `"{}"`), result("a:0", "r")
	for messages, want := range map[string]string{
		asked + answered:                    "",
		asked:                               "no result",
		asked + answered + answered:         "no open call",
		asked + answered + asked + answered: "repeated",
		asked + result("a:0", ""):           "no content",
		asked + `,{"role":"user","content":"x"}` + answered: "no result",
		call("", "f", `"{}"`) + result("", "r"):             "empty",
		call("a:0", "no such.tool", `"{}"`) + answered:      "invalid",
		call("a:0", "f", `{}`) + answered:                   "not a JSON object",
		call("a:0", "f", `"{\"a\":"`) + answered:            "not a JSON object",
		call(strings.Repeat("a", 41), "f", `"{}"`):          "longer than 40",
	} {
		expect(t, modeltest.OpenAI, messages, "", want)
	}
}

func TestAnthropicRefusesBadHistory(t *testing.T) {
	message := func(role string, blocks ...string) string {
		return fmt.Sprintf(`,{"role":%q,"content":[%s]}`, role, strings.Join(blocks, ","))
	}
	call := func(id string) string { return `{"type":"tool_use","name":"f","input":{},"id":"` + id + `"}` }
	result := func(id string) string { return `{"type":"tool_result","content":"r","tool_use_id":"` + id + `"}` }
	asked, text := message("assistant", call("a"), call("b")), `{"type":"text","text":"x"}`
	for messages, want := range map[string]string{
		asked + message("user", result("a"), result("b"), text):             "",
		asked + message("user", text, result("a"), result("b")):             "results come first",
		asked + message("user", result("a")) + message("user", result("b")): "in one",
		asked + message("user", result("a")):                                "no result",
		message("assistant", call("a:0")) + message("user", result("a:0")):  "does not match",
		message("assistant", `{"type":"thinking","thinking":"x"}`):          "signature",
		message("assistant", `{"type":"text","text":" "}`):                  "blank",
		message("assistant"): "no content",
	} {
		expect(t, modeltest.Anthropic, messages, "", want)
	}
}

func TestResponsesRefusesBadHistory(t *testing.T) {
	const (
		thought = `,{"type":"reasoning","id":"r","summary":[],"encrypted_content":"signed:x"}`
		call    = `,{"type":"function_call","call_id":"a","name":"f","arguments":"{}"`
		result  = `,{"type":"function_call_output","call_id":"a","output":"r"}`
	)
	for items, want := range map[string]string{
		thought + call + `,"id":"c"}` + result: "",
		thought + call + `}` + result:          "following item",
		call + `}`:                             "no result",
		`,{"type":"reasoning","id":"r","summary":[]}` + call + `,"id":"c"}` + result: "encrypted content",
		`,{"role":"assistant","content":[{"type":"input_text","text":"x"}]}`:         "cannot have a part",
	} {
		expect(t, modeltest.Responses, items, "", want)
	}
}

func TestAllRefuseBadTools(t *testing.T) {
	forms := map[modeltest.Provider]string{
		modeltest.OpenAI:    `,"tools":[{"type":"function","function":{"name":%q,"parameters":%s}}]`,
		modeltest.Responses: `,"tools":[{"type":"function","strict":false,"name":%q,"parameters":%s}]`,
		modeltest.Anthropic: `,"tools":[{"name":%q,"input_schema":%s}]`,
	}
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for _, c := range []struct{ name, schema, want string }{
			{"f", `{"type":"object","properties":{}}`, ""},
			{"files.read", `{"type":"object","properties":{}}`, "invalid"},
			{"f", `{"type":"object"}`, "with properties"},
			{"f", `{"type":"object","properties":{},"anyOf":[]}`, "at its root"},
			{"f", `{"type":"object","properties":{"a":{"type":"array"}}}`, "no items"},
			{"f", `{"type":"object","properties":{"a":{"items":[]}}}`, "draft 2020-12"},
			{"f", `{"type":"object","properties":{"a":{"pattern":"(?!a)"}}}`, map[bool]string{true: "lookaround"}[provider != modeltest.Anthropic]},
			{"f", `{"type":"object","properties":{"a[b]":{}}}`, map[bool]string{true: "property keys"}[provider == modeltest.Anthropic]},
		} {
			expect(t, provider, "", fmt.Sprintf(forms[provider], c.name, c.schema), c.want)
		}
	})
}
