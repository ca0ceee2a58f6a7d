package agentsetup_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestASummaryModelStaysOnTheAgentsServer(t *testing.T) {
	block := config.Agent{
		Endpoint:  config.Endpoint{Model: "openai:large", BaseURL: "http://127.0.0.1:1/v1"},
		Summarize: config.Summarize{AfterTokens: 9, Model: &config.Endpoint{Model: "openai:small"}},
	}
	built, stored, err := agentsetup.Setup{Agent: block}.Build()
	if err != nil {
		t.Fatal(err)
	}
	again := agentsetup.FromRun(stored, "")
	if got := again.Summarize.Model; got.Model != "openai:small" || got.BaseURL != block.BaseURL || len(again.Fallback) > 0 || built.Middleware[0].Name != "summarize" {
		t.Errorf("it stored %s", stored)
	}
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const wholeBlock = `
allow: [c*]
deny: [cut]
agent:
  model: openai:small
  base_url: http://models.example/v1
  system: Be brief.
  max_turns: 1
  max_output_tokens: 2
  tool_choice: required
  output_schema: {type: object}
  return_direct: [calculator]
  retry: {attempts: 3, delay: 4s}
  fallback: ["anthropic:large"]
  limits: {model_calls: 5, tool_calls: 6, tokens: 7}
  clear_tool_results: {after_tokens: 8, keep: 9}
  read_results: true
  tool_search: {above: 16, always: [calculator, "git_*"]}
  prices: {"openai:small": {input: 10, cached_input: 11, output: 12}}
  max_result_bytes: 13
  max_turn_bytes: 14
  max_calls_per_turn: 15
`

// storedForm must stay readable: paused runs hold it.
const storedForm = `{"toolpool_agent":{"config":PATH,"model":"openai:small","base_url":"http://models.example/v1","system":"Be brief.",` +
	`"max_turns":1,"max_output_tokens":2,"tool_choice":"required","output_schema":{"type":"object"},"return_direct":["calculator"],` +
	`"retry":{"attempts":3,"delay_ns":4000000000},"fallback":[{"model":"anthropic:large","base_url":"http://spare.example"}],` +
	`"limits":{"model_calls":5,"tool_calls":6,"tokens":7},"clear_tool_results":{"after_tokens":8,"keep":9},` +
	`"read_results":true,"tool_search":{"above":16,"always":["calculator","git_*"]},` +
	`"prices":{"openai:small":{"input":10,"output":12,"cached_input":11}},` +
	`"max_result_bytes":13,"max_turn_bytes":14,"max_calls_per_turn":15,"allow":["c*"],"deny":["cut"]}}`

func TestWholeBlockSurvivesStoring(t *testing.T) {
	t.Setenv("ANTHROPIC_BASE_URL", "http://spare.example")
	path := filepath.Join(t.TempDir(), "toolpool.yaml")
	if err := os.WriteFile(path, []byte(wholeBlock), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	_, stored, err := agentsetup.FromConfig(file).Build()
	quoted, _ := json.Marshal(path)
	if diff := cmp.Diff(strings.Replace(storedForm, "PATH", string(quoted), 1), string(stored)); err != nil || diff != "" {
		t.Fatal(err, diff)
	}

	got, _, err := agentsetup.FromRun(stored, "").Build()
	if err != nil {
		t.Fatal(err)
	}
	names := got.Model.Name()
	for _, m := range got.Middleware {
		names += " " + m.Name
	}
	if names != "openai:small allow_tools limits clear_tool_results read_results tool_search model_fallback model_retry" {
		t.Errorf("the model and middleware are %s", names)
	}
	got.Model, got.Middleware = nil, nil
	want := agent.Config{
		System: "Be brief.", MaxTurns: 1, MaxOutputTokens: 2, ToolChoice: model.ChooseRequired, Output: json.RawMessage(`{"type":"object"}`),
		ReturnDirect: []string{"calculator"}, Prices: map[string]agent.Price{"openai:small": {Input: 10, CachedInput: new(11.0), Output: 12}},
		MaxResultBytes: 13, MaxTurnBytes: 14, MaxCallsPerTurn: 15,
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestServerSettingsStayWithTheirProvider(t *testing.T) {
	own := config.Endpoint{Model: "openai:small", BaseURL: "http://models.example", API: "chat", Options: json.RawMessage(`{"seed":1}`)}
	for model, stays := range map[string]bool{"openai:small": true, "OpenAI:large": true, "anthropic:large": false} {
		want := config.Endpoint{}
		if stays {
			want = own
		}
		want.Model = model
		if diff := cmp.Diff(want, agentsetup.Setup{Agent: config.Agent{Endpoint: own}}.With(agentsetup.Overrides{Model: model}).Endpoint); diff != "" {
			t.Error(diff)
		}
	}
}

func TestRequestSettingsReachTheirOwnModelAfterStoring(t *testing.T) {
	first, spare := modeltest.Start(t, modeltest.Responses, modeltest.Say("ok")), modeltest.Start(t, modeltest.Anthropic, modeltest.Say("ok"))
	path := filepath.Join(t.TempDir(), "toolpool.yaml")
	block := fmt.Sprintf(`agent: {model: "openai:a", base_url: %q, api: responses, options: {temperature: 0, include: null}, prompt_cache: false,
  fallback: [{model: "anthropic:b", base_url: %q, options: {max_tokens: 7}}]}`, first.URL, spare.URL)
	if err := os.WriteFile(path, []byte(block), 0o600); err != nil {
		t.Fatal(err)
	}
	file, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	_, stored, err := agentsetup.FromConfig(file).Build()
	if err != nil {
		t.Fatal(err)
	}
	_, _, err = agentsetup.FromRun(stored, "").With(agentsetup.Overrides{Model: "openai:other"}).Build(func(m model.Model) model.Model {
		if _, err := m.Generate(t.Context(), model.Request{Messages: []protocol.Message{{Role: protocol.RoleUser, Content: "hi"}}}); err != nil {
			t.Error(err)
		}
		return m
	})
	if err != nil {
		t.Fatal(err)
	}
	for server, want := range map[*modeltest.Server]string{first: `{"model":"other","temperature":0}`, spare: `{"model":"b","max_tokens":7}`} {
		if got := gjson.GetBytes(server.Requests()[0].Body, "{model,temperature,include,max_tokens,cache_control}").Raw; got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestRunMadeInGoKeepsItsModel(t *testing.T) {
	for _, stored := range []string{"", `[1]`, `{"model": "theirs"}`} {
		if got := agentsetup.FromRun(json.RawMessage(stored), "ollama:small").Model; got != "ollama:small" {
			t.Errorf("from %q, the model is %q", stored, got)
		}
	}
}
