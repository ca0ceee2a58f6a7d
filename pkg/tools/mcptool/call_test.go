package mcptool_test

import (
	"context"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

func TestDigitsSurvive(t *testing.T) {
	test := func(m *mounted) {
		const value = `{"n":9007199254740995}`
		if r := m.want("echo", value, value); string(r.Value) != value {
			m.Errorf("the value is %s", r.Value)
		}
		m.want("echo", `{"n":9007199254740996}`, "invalid_args") // past the schema's maximum
	}
	eachTransport(t, test)
	test(mount(t, overHTTP(t, &mcp.StreamableHTTPOptions{JSONResponse: true})))
}

func TestFormsOfAnswer(t *testing.T) {
	m := mount(t, overStdio("on"))
	m.want("answer", `{"content": []}`, "(no output)")
	m.want("answer", `{"content": [{"type": "text", "text": "one"}], "structuredContent": {"n": 1}}`, "one\n{\"n\":1}")
	m.want("answer", `{"content": [{"type": "resource", "resource": {"uri": "a:b", "text": "in"}}, {"type": "resource_link", "name": "N", "uri": "a:c"}]}`, "in\n[N](a:c)")
	r := m.want("answer", `{"content": [{"type": "image", "mimeType": "image/png", "data": "UE5H"}], "_meta": {"toolpool/artifact": [1]}}`, "[image/png, 3 bytes]")
	if len(r.Parts) != 1 || string(r.Parts[0].Data) != "PNG" || string(r.Artifact) != "[1]" {
		t.Errorf("got %+v", r)
	}
}

func TestErrorsKeepTheirKind(t *testing.T) {
	server := overStdio("on")
	server.Secrets = []string{"hunter2"}
	m := mount(t, server)
	for advice, want := range map[string]protocol.Error{
		`null`:                 {Kind: "failed"},
		`{"kind": "timeout"}`:  {Kind: "timeout"},
		`{"kind": "invented"}`: {Kind: "failed"},
		`{"kind": "unavailable", "no_effect": "yes"}`:                     {Kind: "failed"},
		`{"kind": "rate_limited", "no_effect": true, "retry_after": 1.5}`: {Kind: "rate_limited", NoEffect: true, RetryAfter: 1500 * time.Millisecond},
	} {
		got := m.call("answer", `{"isError": true, "content": [{"type": "text", "text": "bad key hunter2"}], "_meta": {"toolpool/error": `+advice+`}}`).Error
		got.Cause, want.Message = nil, "bad key [hidden]"
		if diff := cmp.Diff(want, *got); diff != "" {
			t.Errorf("%s: %s", advice, diff)
		}
	}
}

func TestTheServerIsToldOfTheCall(t *testing.T) {
	call := tools.Call{Call: protocol.Call{Key: "r.0.0", Nonce: "n", Scope: "acme", Meta: map[string]string{"user": "ann"}}, Attempt: 2}
	result, err := mount(t, overStdio("on")).tools["meta"].Invoke(tools.WithCallbackToken(tools.WithCall(t.Context(), call), "t"), "{}")
	const want = `"toolpool/attempt":2,"toolpool/callback":"t","toolpool/effect":"side_effects","toolpool/idempotency_key":"r.0.0.n",` +
		`"toolpool/key":"r.0.0","toolpool/meta":{"user":"ann"},"toolpool/run":"r","toolpool/scope":"acme"`
	if !strings.Contains(result.Content, want) {
		t.Errorf("got %s, %v", result.Content, err)
	}
}

func TestTheEnvironmentIsMinimal(t *testing.T) {
	t.Setenv("NATS_URL", "nats://hunter2@broker")
	env := mount(t, overStdio("on")).call("env", "{}").Content
	if strings.Contains(env, "hunter2") || !strings.Contains(env, "PATH=") || !strings.Contains(env, mcptest.Variable+"=on") {
		t.Errorf("got %s", env)
	}
}

func TestOddNamesGetStableAliases(t *testing.T) {
	server := overStdio("on")
	server.Prefix = "s_"
	m := mount(t, server)
	m.want("s_files_read", "{}", "files_read")
	m.want("s_files_read_601e4eb6", "{}", "files.read")
	m.want("s_"+mcptest.LongName[:53]+"_4a0f23b0", "{}", mcptest.LongName)
}

func TestHintsCountOnlyWhenTrusted(t *testing.T) {
	for trust, want := range map[bool]protocol.Effect{false: protocol.SideEffects, true: protocol.ReadOnly} {
		server := overStdio("on")
		server.TrustHints = trust
		m := mount(t, server)
		if hinted, plain := m.tools["files_read"].Spec().Effect, m.tools["echo"].Spec().Effect; hinted != want || plain != protocol.SideEffects {
			t.Errorf("with trust %v: %s and %s", trust, hinted, plain)
		}
	}
}

func TestProgressAndCancel(t *testing.T) {
	eachTransport(t, func(m *mounted) {
		ctx, cancel := context.WithCancel(m.Context())
		reports := make(chan protocol.Progress, 1)
		_, err := m.tools["wait"].Invoke(tools.WithProgress(ctx, func(p protocol.Progress) { reports <- p; cancel() }), "{}")
		if p, e := <-reports, protocol.Classify(err); p.Message != "waiting" || p.Done != 1 || p.Total != 2 || e.Kind != protocol.KindCancelled || e.NoEffect {
			m.Errorf("got %+v and %#v", p, e)
		}
		m.want("files_read", "{}", "files_read")
	})
}

func TestAnAnswerTooLargeCostsNoOtherCall(t *testing.T) {
	test := func(m *mounted) {
		waiting, waited := make(chan struct{}), make(chan error)
		go func() {
			_, err := m.tools["wait"].Invoke(tools.WithProgress(m.Context(), func(protocol.Progress) { close(waiting) }), "{}")
			waited <- err
		}()
		<-waiting
		m.want("huge", "{}", "bad_output")
		m.want("release", "{}", "released")
		if err := <-waited; err != nil {
			m.Error(err)
		}
	}
	for _, server := range []mcptool.Server{overStdio("on"), overHTTP(t, nil)} {
		server.MaxMessageBytes = 100 << 10
		test(mount(t, server))
	}
}
