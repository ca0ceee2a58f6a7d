package agentsetup_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
)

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
	if names != "openai:small allow_tools limits clear_tool_results model_fallback model_retry" {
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

func TestBaseURLStaysWithItsProvider(t *testing.T) {
	setup := agentsetup.Setup{Endpoint: agentsetup.Endpoint{Model: "openai:small", BaseURL: "http://models.example"}}
	for model, want := range map[string]string{"": setup.BaseURL, "OpenAI:large": setup.BaseURL, "anthropic:large": ""} {
		if got := setup.With(agentsetup.Overrides{Model: model}).BaseURL; got != want {
			t.Errorf("with the model %q, the base URL is %q, want %q", model, got, want)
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
