package model_test

import (
	"cmp"
	"encoding/json"
	"strings"
	"testing"
	"time"

	gocmp "github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/anthropic"
	"github.com/toolpool-dev/toolpool/pkg/model/openai"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// The tests of this package hold every provider to the contract of model.Model.

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const key = "sk-test-0123456789"

type settings struct {
	name     string
	stall    time.Duration
	noImages bool
	extra    map[string]any
}

func open(t *testing.T, provider modeltest.Provider, url string, s settings) (m model.Model) {
	t.Helper()
	var err error
	if name := cmp.Or(s.name, "fake"); provider != modeltest.Anthropic {
		m, err = openai.New(openai.Config{Model: name, API: openai.API(provider), BaseURL: url, APIKey: key, StallTimeout: s.stall, NoImages: s.noImages, Extra: s.extra})
	} else {
		m, err = anthropic.New(anthropic.Config{Model: name, BaseURL: url, APIKey: key, StallTimeout: s.stall, NoImages: s.noImages, Extra: s.extra})
	}
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func start(t *testing.T, provider modeltest.Provider, replies ...modeltest.Reply) (model.Model, *modeltest.Server) {
	server := modeltest.Start(t, provider, replies...)
	return open(t, provider, server.URL, settings{}), server
}

func generate(t *testing.T, m model.Model, req model.Request) protocol.Message {
	t.Helper()
	turn, err := m.Generate(t.Context(), req)
	if err != nil {
		t.Fatal(err)
	}
	return turn
}

// after is a request with a user's prompt and then the given history.
func after(history ...protocol.Message) model.Request {
	return model.Request{Messages: append([]protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}, history...)}
}

func same[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}

func TestATurnStreamsAndIsCounted(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		const text = "Größe: <b>42</b> ✓, let me look."
		m, server := start(t, provider, modeltest.Reply{Text: text, Calls: []modeltest.Call{{ID: "a", Name: "stock", Args: `{"sku":"A"}`}}})
		var pieces []string
		req := after()
		req.OnText = func(piece string) { pieces = append(pieces, piece) }
		same(t, generate(t, m, req), protocol.Message{
			Role: protocol.RoleAssistant, Model: server.Model, Content: text,
			Calls:  []protocol.ToolCall{{ID: "a", Name: "stock", Args: json.RawMessage(`{"sku":"A"}`)}},
			Tokens: protocol.Tokens{Input: modeltest.InputTokens, CachedInput: modeltest.CachedTokens, CacheWrite: modeltest.WrittenTokens, Output: modeltest.OutputTokens},
		})
		if len(pieces) < 2 || strings.Join(pieces, "") != text {
			t.Errorf("streamed %q", pieces)
		}
	})
}

func TestArgumentsAreNeverRepaired(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for args, want := range map[string]string{
			``: `{}`, `null`: `{}`, `{"n":9007199254740995}`: `{"n":9007199254740995}`, `{"body": "first li`: `"{\"body\": \"first li"`,
		} {
			call := modeltest.Call{Name: "write", Args: args}
			m, _ := start(t, provider, modeltest.Reply{Calls: []modeltest.Call{call, call}, Finish: "stop"})
			got := protocol.ToolCall{Name: "write", Args: json.RawMessage(want)}
			same(t, generate(t, m, after()).Calls, []protocol.ToolCall{got, got})
		}
	})
}

func TestACallCutOffBeforeItsArgumentsIsBroken(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		m, _ := start(t, provider, modeltest.Reply{Calls: []modeltest.Call{{ID: "a", Name: "list"}, {ID: "b", Name: "purge"}}, Finish: tokenLimit[provider]})
		calls := generate(t, m, after()).Calls
		same(t, []string{string(calls[0].Args), string(calls[1].Args)}, []string{`{}`, `"(cut off at the token limit)"`})
	})
}

func TestSettingsReachTheServer(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for _, choice := range []model.ToolChoice{model.ChooseAuto, model.ChooseRequired, model.ChooseNone, "stock"} {
			server := modeltest.Start(t, provider, modeltest.Say("{}"))
			req := after()
			req.System, req.MaxOutputTokens, req.ToolChoice = "Be brief.", 77, choice
			req.Tools = []protocol.ToolSpec{{Name: "stock", Description: "Count."}}
			req.Output = json.RawMessage(`{"type":"object","properties":{"total":{"type":"integer","minimum":0}}}`)
			generate(t, open(t, provider, server.URL, settings{extra: map[string]any{"temperature": 0.5}}), req)

			got := server.Requests()[0]
			same(t, []any{got.Model, got.System, got.MaxTokens, got.ToolChoice}, []any{"fake", "Be brief.", 77, string(choice)})
			same(t, got.Tools, []modeltest.Tool{{Name: "stock", Description: "Count.", Parameters: `{"type":"object","properties":{}}`}})
			if !strings.Contains(got.Output, `"total"`) || !strings.Contains(string(got.Body), `"temperature":0.5`) {
				t.Errorf("the output schema or the extra field is missing from %s", got.Body)
			}
		}
	})
}

func TestOddSchemasAreAccepted(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for schema, want := range oddSchemas {
			m, server := start(t, provider, modeltest.Say("ok"))
			req := after()
			req.Tools = []protocol.ToolSpec{{Name: "odd", Parameters: json.RawMessage(schema)}}
			generate(t, m, req)
			same(t, server.Requests()[0].Tools[0].Parameters, want)
		}
	})
}
