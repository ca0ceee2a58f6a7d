package model_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var (
	tokenLimit = map[modeltest.Provider]string{modeltest.OpenAI: "length", modeltest.Responses: "max_output_tokens", modeltest.Anthropic: "max_tokens"}
	filtered   = map[modeltest.Provider]string{modeltest.OpenAI: "content_filter", modeltest.Responses: "content_filter", modeltest.Anthropic: "refusal"}
)

// fails checks that m gives no turn, and an error with the wanted words and without the key.
func fails(t *testing.T, m model.Model, want string, temporary bool) model.Error {
	t.Helper()
	turn, err := m.Generate(t.Context(), after())
	same(t, turn, protocol.Message{Tokens: turn.Tokens})
	failure, ok := errors.AsType[*model.Error](err)
	if !ok || !strings.Contains(err.Error(), want) || failure.Temporary != temporary || failure.Model != m.Name() {
		t.Fatalf("got %#v, want %q with Temporary %v", err, want, temporary)
	}
	for ; err != nil; err = errors.Unwrap(err) {
		if strings.Contains(err.Error(), key[:9]) {
			t.Errorf("the key is in %q", err)
		}
	}
	return *failure
}

func TestFailuresNameTheirCause(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for _, c := range []struct {
			reply     modeltest.Reply
			want      string
			temporary bool
		}{
			{modeltest.Fail(401, "Wrong key: "+key[:9]+"***"), "check " + map[bool]string{false: "OPENAI", true: "ANTHROPIC"}[provider == modeltest.Anthropic] + "_API_KEY", false},
			{modeltest.Fail(403, key+" is barred"), "[key] is barred", false},
			{modeltest.Fail(404, "no"), `does not know the model "fake"`, false},
			{modeltest.Fail(400, "prompt is too long: 9 tokens > 8"), "too long for the model's context", false},
			{modeltest.Fail(400, "maximum context length is 8 tokens"), "too long for the model's context", false},
			{modeltest.Fail(400, "bad\x1b[2J\nfield"), "(status 400: bad [2J field)", false},
			{modeltest.Reply{Status: 429, Raw: `{"error":{"code":"insufficient_quota"}}`}, "out of credit", false},
			{modeltest.Fail(400, "Function tools with reasoning_effort are not supported for fake in /v1/chat/completions."), "needs the Responses API", false},
			{modeltest.Reply{Raw: "data: " + strings.Repeat("x", 16<<20)}, "limit of 16 MiB", false},
			{modeltest.Fail(429, "slow down"), "rate limit", true},
			{modeltest.Fail(529, "Overloaded"), "Overloaded", true},
			{modeltest.Reply{Status: 502, Raw: "<html>Bad Gateway</html>"}, "Bad Gateway", true},
			{modeltest.Reply{Status: 200, Raw: `{"hello":1}`}, "check the base URL", false},
			{modeltest.Reply{Calls: []modeltest.Call{{ID: "a", Name: "purge"}}, Fault: modeltest.Dies}, "ended before the turn did", true},
			{modeltest.Reply{Text: "Half", Fault: modeltest.ErrorInStream}, "backend gone", true},
			{modeltest.Reply{Raw: "data: {\"error\": {\"message\": \"backend gone\"}}\n\n"}, "backend gone", true},
			{modeltest.Reply{Raw: "data: {\"choices\": [\n\ndata: [DONE]\n\n"}, "not JSON", true},
			{modeltest.Reply{Raw: "data: [DONE]\n\n"}, "no whole answer", true},
			{modeltest.Reply{Text: "Half", Finish: tokenLimit[provider]}, "token limit", false},
			{modeltest.Reply{Finish: filtered[provider]}, "content policy", false},
		} {
			m, _ := start(t, provider, c.reply) // a retry would find no reply, and fail the test
			same(t, fails(t, m, c.want, c.temporary).Status, c.reply.Status)
		}
	})
}

func TestATurnThatStopsShortIsBilledAndIsNoAnswer(t *testing.T) {
	paused := map[modeltest.Provider]string{modeltest.OpenAI: "abort", modeltest.Responses: "max_messages", modeltest.Anthropic: "pause_turn"}
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for _, finish := range []string{tokenLimit[provider], filtered[provider], paused[provider]} {
			m, _ := start(t, provider, modeltest.Reply{Text: "Half", Finish: finish})
			turn, err := m.Generate(t.Context(), after())
			same(t, []any{err != nil, turn.Content, turn.Tokens.Input, turn.Tokens.Output}, []any{true, "", modeltest.InputTokens, modeltest.OutputTokens})
		}
	})
}

func TestRetryAfter(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for name, value := range map[string]string{"Retry-After": "6", "retry-after-ms": "6000"} {
			m, _ := start(t, provider, modeltest.Reply{Status: 429, Header: map[string]string{name: value}})
			same(t, fails(t, m, "rate limit", true).RetryAfter, 6*time.Second)
		}
	})
}

func TestSilenceEnds(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		release := make(chan struct{})
		defer close(release)
		beforeHeaders := modeltest.Func(func(modeltest.Request) modeltest.Reply {
			<-release
			return modeltest.Say("late")
		})
		for _, reply := range []modeltest.Reply{beforeHeaders, {Text: "Half", Fault: modeltest.Stalls}} {
			server := modeltest.Start(t, provider, reply)
			fails(t, open(t, provider, server.URL, settings{stall: 50 * time.Millisecond}), "sent nothing for 50ms", true)
		}
	})
}

func TestCancellingIsNotTheProvidersFailure(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		m, _ := start(t, provider, modeltest.Reply{Text: "Half", Fault: modeltest.Stalls})
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		req := after()
		req.OnText = func(string) { cancel() }
		_, err := m.Generate(ctx, req)
		if _, blamed := errors.AsType[*model.Error](err); blamed || !errors.Is(err, context.Canceled) {
			t.Errorf("got %#v", err)
		}
	})
}

func TestADroppedConnectionIsTemporary(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
		defer server.Close()
		fails(t, open(t, provider, server.URL, settings{}), "check that the server is up", true)
	})
}

func TestTheKeyFollowsNoRedirect(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the redirect was followed") }))
		defer other.Close()
		server := httptest.NewServer(http.RedirectHandler(other.URL, http.StatusTemporaryRedirect))
		defer server.Close()
		fails(t, open(t, provider, server.URL, settings{}), "check the base URL", false)
	})
}
