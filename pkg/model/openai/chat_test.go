package openai_test

import (
	"fmt"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/openai"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func read(t *testing.T, stream string) protocol.Message {
	t.Helper()
	server := modeltest.Start(t, modeltest.OpenAI, modeltest.Reply{Raw: stream})
	m, err := openai.New(openai.Config{Model: "fake", BaseURL: server.URL, APIKey: "test-key"})
	if err != nil {
		t.Fatal(err)
	}
	turn, err := m.Generate(t.Context(), model.Request{Messages: []protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}})
	if err != nil {
		t.Fatal(err)
	}
	return turn
}

func TestPiecesOfCallsAreJoined(t *testing.T) {
	p := func(fields, name, args string) string {
		return fmt.Sprintf(`{%s"function":{"name":%q,"arguments":%q}}`, fields, name, args)
	}
	const a, b, zero, one = `"id":"a",`, `"id":"b",`, `"index":0,`, `"index":1,`
	for name, c := range map[string]struct {
		pieces []string
		want   string
	}{
		"interleaved":            {[]string{p(zero+a, "f", `{"x"`), p(one+b, "g", `{"y"`), p(zero, "", `:1}`), p(one, "", `:2}`)}, `a f {"x":1}; b g {"y":2}`},
		"constant index":         {[]string{p(zero+a, "f", ``), p(zero+b, "f", `{"y"`), p(zero, "", `:2}`)}, `a f {}; b f {"y":2}`},
		"no index":               {[]string{p(a, "f", `{"x"`), p(b, "f", `{}`), p(a, "", `:1}`)}, `a f {"x":1}; b f {}`},
		"no index or id":         {[]string{p("", "f", `{"x":1}`), p("", "f", `{"x":2}`), p("", "g", ``)}, ` f {"x":1};  f {"x":2};  g {}`},
		"equal index and id":     {[]string{p(a, "f", ``), p("", "", `{"x":1}`), p(a, "f", ``), p("", "", `{"x":2}`)}, `a f {"x":1}; a f {"x":2}`},
		"name in every piece":    {[]string{p(a, "f", `{"x":`), p(a, "f", `{}}`), p(a, "f", ``)}, `a f {"x":{}}`},
		"new id in every piece":  {[]string{p(zero+a, "f", `{"x"`), p(zero+b, "", `:1}`)}, `a f {"x":1}`},
		"id before name":         {[]string{p(zero+a, "", ``), p(zero, "f", `{}`)}, `a f {}`},
		"empty piece":            {[]string{p(zero+a, "f", `{}`), p(one, "", ``)}, `a f {}`},
		"arguments as an object": {[]string{`{"id":"a","function":{"name":"f","arguments":{"n":9007199254740995}}}`}, `a f {"n":9007199254740995}`},
	} {
		var stream string
		for _, piece := range c.pieces {
			stream += `data: {"choices":[{"delta":{"tool_calls":[` + piece + "]}}]}\n\n"
		}
		var got []string
		for _, call := range read(t, stream+"data: [DONE]\n\n").Calls {
			got = append(got, fmt.Sprintf("%s %s %s", call.ID, call.Name, call.Args))
		}
		if got := strings.Join(got, "; "); got != c.want {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

func TestTextInEveryForm(t *testing.T) {
	for _, delta := range []string{`"content":"No."`, `"refusal":"No.","content":null,"tool_calls":null`, `"content":[{"type":"text","text":"No."}]`} {
		stream := ": waiting\r\n\r\ndata: {\"choices\":[]}\r\n\r\n" + `data: {"error":null,"choices":[{"delta":{` + delta + `},"finish_reason":"tool_calls"}]}` + "\r\n\r\n"
		if turn := read(t, stream); turn.Content != "No." || turn.Calls != nil {
			t.Errorf("%s gave %+v", delta, turn)
		}
	}
}
