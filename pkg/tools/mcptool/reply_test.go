package mcptool_test

import (
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestTheModelSeesAllOfAnAnswer(t *testing.T) {
	m := scriptOnStdio(t, mcptest.Script{AtDiscover: "answer", Tools: `[{"name":"write"},{"name":"typed","outputSchema":{"type":"object","required":["id"]}}]`})
	text := func(s string) string { return `{"type":"text","text":"` + s + `"}` }
	for answer, want := range map[string]string{
		`{"content":[` + text("Found 2.") + `],"structuredContent":{"boards":["a","b"]}}`:                               "Found 2.\n" + `{"boards":["a","b"]}`,
		`{"content":[` + text(`{\"b\": 1, \"a\": 2}`) + `],"structuredContent":{"a":2,"b":1}}`:                          `{"b": 1, "a": 2}`,
		`{"content":[` + text("hello") + `],"structuredContent":{"result":"hello"}}`:                                    "hello",
		`{"content":[` + text("a") + `,` + text("7") + `],"structuredContent":{"result":["a",7]}}`:                      "a\n7",
		`{"content":[{"type":"image","mimeType":"image/png","data":"UE5H"}],"structuredContent":{"id":1,"png":"UE5H"}}`: "[image/png, 3 bytes]\n" + `{"id":1,"png":"[image/png, 3 bytes]"}`,
		`{"content":[` + text("Saved.") + `,{"type":"image","data":"?"}]}`:                                              "Saved.\n[content that cannot be read: " + `{"type":"image","data":"?"}]`,
		`{"content":[` + text("Saved.") + `],"_meta":[]}`:                                                               "Saved.",
		`{"content":"Saved."}`: "Saved.",
		`{"saved":41}`:         `{"saved":41}`,
	} {
		if got, e := m.try("write", map[string]any{"say": result(answer)}); got != want || e.Kind != "" {
			t.Errorf("%s gave %q (%s), want %q", answer, got, e.Kind, want)
		}
	}
	for _, rest := range []string{"", `,"structuredContent":{"page":41}`} {
		got, e := m.try("typed", map[string]any{"say": result(`{"content":[` + text("Created page 41.") + `]` + rest + `}`)})
		if e.Kind != protocol.KindBadOutput || !strings.Contains(got, "Created page 41.") {
			t.Errorf("under a schema: %s, %s", e.Kind, got)
		}
	}
}

func TestAnUnusableReplyEndsItsCallAtOnce(t *testing.T) {
	test := func(m *mounted) {
		for _, c := range []struct {
			tool, say string
			kind      protocol.Kind
		}{
			{"read", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"its words"}}`, "failed"},
			{"write", `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"its words"}}`, "unavailable"},
			{"write", `{"jsonrpc":"2.0","error":{"code":-32603,"message":"its words"}}`, "unavailable"},
			{"read", `{"jsonrpc":"2.0","id":$ID,"error":"its words"}`, "failed"},
			{"write", `{"id":$ID,"result":{"note":"its words"}}`, "bad_output"},
			{"write", `{"jsonrpc":"2.0","id":"$ID","result":{"note":"its words"}}`, "bad_output"},
			{"write", `{"jsonrpc":"2.0","id":$ID,"result":{"note":"its words","n":NaN}}`, "bad_output"},
			{"write", result(`"its words"`), "bad_output"},
		} {
			if got, e := m.try(c.tool, map[string]any{"say": c.say}); e.Kind != c.kind || e.NoEffect || !strings.Contains(got, "its words") {
				m.Errorf("%s to %s gave %+v, want %s", c.say, c.tool, e, c.kind)
			}
		}
	}
	script := mcptest.Script{AtDiscover: "answer", Tools: writeAndRead}
	t.Run("stdio", func(t *testing.T) { test(scriptOnStdio(t, script)) })
	t.Run("json", func(t *testing.T) { test(scriptOnHTTP(t, script)) })
	script.Events = true
	t.Run("events", func(t *testing.T) { test(scriptOnHTTP(t, script)) })
}

func TestAReplyWithoutAnIDEndsTheCallThatIsLeft(t *testing.T) {
	m := scriptOnStdio(t, mcptest.Script{AtDiscover: "answer", Tools: writeAndRead})
	left := make(chan error, 1)
	go func() {
		_, err := m.tools["write"].Invoke(t.Context(), `{"say":"the write has arrived"}`) // which is printed, and is no reply
		left <- err
	}()
	m.awaitLog("the write has arrived")
	both := `{"jsonrpc":"2.0","id":null,"error":{"code":-32700,"message":"its words"}}` + "\n" + result(`{"content":"done"}`)
	if got, _ := m.try("read", map[string]any{"say": both}); got != "done" {
		t.Fatalf("the call that was answered got %q", got)
	}
	if err := <-left; err == nil || !strings.Contains(err.Error(), "its words") {
		t.Errorf("got %v", err)
	}
}

func TestStrayLinesCostNoCall(t *testing.T) {
	m := scriptOnStdio(t, mcptest.Script{AtDiscover: "answer", Tools: writeAndRead})
	const strays = `{"level":"warn","id":$ID,"error":"slow"}` + "\n" + `{"jsonrpc":"2.0","id":9999,"result":{}}` + "\n"
	if got, e := m.try("write", map[string]any{"say": strays + result(`{"content":[]}`)}); e.Kind != "" {
		t.Error(got)
	}
}

func TestOnlyTheToolCanSayThatASideEffectFailed(t *testing.T) {
	m := scriptOnHTTP(t, mcptest.Script{Tools: writeAndRead})
	for _, c := range []struct {
		tool, say string
		status    int
		kind      protocol.Kind
		noEffect  bool
	}{
		{"write", rpcError(-32000, "Connection closed"), 0, "unavailable", false},
		{"write", rpcError(-32001, "Request timed out"), 0, "timeout", false},
		{"write", rpcError(0, "Request cancelled"), 0, "unavailable", false},
		{"write", rpcError(-32603, "context canceled"), 0, "unavailable", false},
		{"write", result(`{"isError":true,"content":[{"type":"text","text":"MCP error -32000: Connection closed"}]}`), 0, "unavailable", false},
		{"write", result(`{"resultType":"input_required","inputRequests":{"a":{"method":"roots/list"}}}`), 0, "unavailable", false},
		{"write", rpcError(-32603, "no such card"), 0, "failed", false},
		{"write", rpcError(-32602, "Output validation error: id is missing"), 0, "bad_output", false},
		{"write", rpcError(-32602, "bad date"), 0, "failed", false},
		{"read", rpcError(-32602, "bad date"), 0, "invalid_args", false},
		{"write", rpcError(-32603, "the checkout session has expired"), 400, "failed", false},
		{"write", rpcError(-32603, "no such card"), 404, "failed", false},
		{"write", "the card was declined", 400, "failed", false},
		{"write", rpcError(-32000, "Bad Request: No valid session ID provided"), 400, "unavailable", true},
	} {
		if _, e := m.try(c.tool, map[string]any{"say": c.say, "status": c.status}); e.Kind != c.kind || e.NoEffect != c.noEffect {
			t.Errorf("%d %s to %s gave %+v, want %s", c.status, c.say, c.tool, e, c.kind)
		}
	}
}

func TestACallGoesOnWhenTheServerAsks(t *testing.T) {
	m := scriptOnHTTP(t, mcptest.Script{AtDiscover: "answer", Tools: writeAndRead})
	state := result(`{"resultType":"input_required","requestState":"step 2"}`)
	if got, _ := m.try("write", map[string]any{"say": state}); !strings.Contains(got, `"requestState":"step 2"`) {
		t.Errorf("with a state: %s", got)
	}
	question := result(`{"resultType":"input_required","inputRequests":{"sure":{"method":"elicitation/create","params":{"message":"Delete all?"}}}}`)
	got, _ := m.try("write", map[string]any{"say": question})
	if !strings.Contains(got, `"inputResponses":{"sure":{"action":"decline"}}`) || !strings.Contains(got, `declined: "Delete all?"`) {
		t.Errorf("with a question: %s", got)
	}
	if got, e := m.try("read", map[string]any{"say": question, "then": question}); e.Kind != protocol.KindFailed {
		t.Errorf("with endless questions: %s", got)
	}
}
