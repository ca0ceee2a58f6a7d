package config_test

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	goleak.VerifyTestMain(m)
}

// write puts a file in a new working folder.
func write(t *testing.T, name, text string) {
	t.Helper()
	t.Chdir(t.TempDir())
	if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) *config.Config {
	t.Helper()
	write(t, config.DefaultPath, text)
	c, err := config.Load("")
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func specs(c *config.Config) (specs []protocol.ToolSpec) {
	for _, tool := range c.Tools {
		specs = append(specs, tool.Spec())
	}
	return specs
}

func needUnix(t *testing.T) {
	t.Helper()
	if runtime.GOOS == "windows" {
		t.Skip("the commands are those of Unix")
	}
}

func TestWithoutAFile(t *testing.T) {
	t.Chdir(t.TempDir())
	c, err := config.Load("")
	if err != nil || c.Path != "" || len(c.Tools) != 2 {
		t.Fatalf("got %+v, %v", c, err)
	}
	if _, err := config.Load("other.yaml"); err == nil || !strings.Contains(err.Error(), "other.yaml") {
		t.Errorf("a missing file gave %v", err)
	}
	write(t, "toolpool.yml", "")
	if _, err := config.Load(""); err == nil || !strings.Contains(err.Error(), "rename it") {
		t.Errorf("toolpool.yml gave %v", err)
	}
}

func TestEmptyFiles(t *testing.T) {
	for _, text := range []string{"", "# nothing\n", "---\n", "tools:\nbuiltins:\nagent:\n---\n"} {
		if diff := cmp.Diff(&config.Config{Path: config.DefaultPath}, load(t, text)); diff != "" {
			t.Errorf("%q: %s", text, diff)
		}
	}
}

func TestToolSettings(t *testing.T) {
	t.Setenv("SLOTS", "8")
	c := load(t, `
x-shared: &shared {effect: read_only, timeout: 1s}
allow: "*"
deny: [delete_*]
slots: 3
builtins:
  calculator: {cache: 1h, timeout: 2h}
tools:
  count:
    timeout: 30s
    <<: *shared
    description: Count.
    parameters: {type: object, properties: {z: {maximum: 9007199254740995}, a: {enum: [no, True, ~, 0x10, 2024-01-02]}}}
    output: {type: integer}
    command: [wc]
    deadline: 7d
    concurrency: ${SLOTS}
    fleet_concurrency: 1_000
    rate: 5/30s
    serial: "file {{z}} of {{call.run}}"
    scope_concurrency: 4
    scope_rate: 5/s
    retry: {attempts: 2, delay: 2s, max_delay: 5s, on: [failed]}
    cache: 5m
    version: 2.10
    invalidates: [calculator]
    on_demand: true
    approval: Yes
`)
	want := protocol.ToolSpec{
		Name: "count", Description: "Count.", Output: []byte(`{"type":"integer"}`),
		Parameters: []byte(`{"type":"object","properties":{"z":{"maximum":9007199254740995},"a":{"enum":["no",true,null,16,"2024-01-02"]}}}`),
		Effect:     protocol.ReadOnly, Timeout: 30 * time.Second, Deadline: 168 * time.Hour,
		Concurrency: 8, FleetConcurrency: 1000, Rate: protocol.Rate{Count: 5, Per: 30 * time.Second},
		Retry: protocol.RetryPolicy{Attempts: 2, Delay: 2 * time.Second, MaxDelay: 5 * time.Second, On: []protocol.Kind{"failed"}},
		Cache: 5 * time.Minute, CachePerRun: true, Version: "2.10", Invalidates: []string{"calculator"}, OnDemand: true, Approval: true,
		Serial: "file {{z}} of {{call.run}}", ScopeConcurrency: 4, ScopeRate: protocol.Rate{Count: 5, Per: time.Second},
	}
	if c.Slots != 3 {
		t.Errorf("it has %d slots", c.Slots)
	}
	if diff := cmp.Diff(want, c.Tools[1].Spec()); diff != "" {
		t.Error(diff)
	}
	if s := c.Tools[0].Spec(); s.Cache != time.Hour || s.Effect != protocol.ReadOnly || s.Deadline < 6*time.Hour {
		t.Errorf("the built-in has %+v", s)
	}
	if diff := cmp.Diff([][]string{{"*"}, {"delete_*"}}, [][]string{c.Allow, c.Deny}); diff != "" {
		t.Error(diff)
	}
}

func TestAgent(t *testing.T) {
	c := load(t, `
agent:
  model: script:turns.json
  base_url: http://a.example/v1
  options: {seed: 9007199254740995, store: null}
  prompt_cache: no
  system: Be {{brief}}.
  max_turns: 1
  max_output_tokens: 2
  tool_choice: required
  output_schema: {type: object}
  return_direct: [done]
  retry: {attempts: 3, delay: 4s}
  fallback: ["ollama:qwen:4b", {model: "openai:b", base_url: "http://b.example", api: Responses}]
  limits: {model_calls: 5, tool_calls: 6, tokens: 7}
  clear_tool_results: {after_tokens: 8, keep: 9}
  prices: {"openai:b": {input: 0.4, output: 1.6}, c: {input: 1, cached_input: 0, cache_write: 3, output: 2}}
  max_result_bytes: 10
  max_turn_bytes: 11
  max_calls_per_turn: 12
`)
	script, _ := filepath.Abs("turns.json")
	want := config.Agent{
		Endpoint: config.Endpoint{Model: "script:" + script, BaseURL: "http://a.example/v1", Options: []byte(`{"seed":9007199254740995,"store":null}`), PromptCache: new(false)},
		System:   "Be {{brief}}.", MaxTurns: 1, MaxOutputTokens: 2,
		ToolChoice: "required", OutputSchema: []byte(`{"type":"object"}`), ReturnDirect: []string{"done"},
		Retry:            config.Retry{Attempts: 3, Delay: 4 * time.Second},
		Fallback:         []config.Endpoint{{Model: "ollama:qwen:4b"}, {Model: "openai:b", BaseURL: "http://b.example", API: "responses"}},
		Limits:           config.Limits{ModelCalls: 5, ToolCalls: 6, Tokens: 7},
		ClearToolResults: config.ClearToolResults{AfterTokens: 8, Keep: 9},
		Prices:           map[string]config.Price{"openai:b": {Input: 0.4, Output: 1.6}, "c": {Input: 1, CachedInput: new(0.0), CacheWrite: new(3.0), Output: 2}},
		MaxResultBytes:   10, MaxTurnBytes: 11, MaxCallsPerTurn: 12,
	}
	if diff := cmp.Diff(want, c.Agent); diff != "" {
		t.Error(diff)
	}
}

func TestWordsReachTheProgramAsTyped(t *testing.T) {
	needUnix(t)
	t.Setenv("ODD", "{{a}} ${HOME}\nb: [")
	c := load(t, `tools: {t: {description: T., command: [printf, "<%s>", "${ODD}", $ODD, "$${ODD}", 007, 1.10, no, null, "{{a}}"]}}`)
	got, err := c.Tools[0].Invoke(t.Context(), `{"a": "${ODD}"}`)
	if want := "<{{a}} ${HOME}\nb: [><$ODD><${ODD}><007><1.10><no><null><${ODD}>"; err != nil || got.Content != want {
		t.Errorf("got %q, %v; want %q", got.Content, err, want)
	}
}

func TestStarterWorksFromAnotherFolder(t *testing.T) {
	needUnix(t)
	write(t, config.DefaultPath, config.Starter)
	path, _ := filepath.Abs(config.DefaultPath)
	t.Chdir(t.TempDir())
	c, err := config.Load(path)
	if err != nil {
		t.Fatal(err)
	}
	got, err := c.Tools[2].Invoke(t.Context(), `{"path": "toolpool.yaml"}`)
	if err != nil || !strings.HasSuffix(got.Content, " toolpool.yaml") {
		t.Errorf("got %q, %v", got.Content, err)
	}
	uncommented := strings.NewReplacer("# cache", "cache", "# approval", "approval").Replace(config.Starter)
	if spec := load(t, uncommented).Tools[2].Spec(); spec.Cache == 0 || !spec.Approval {
		t.Errorf("with its comments removed: %+v", spec)
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(config.Starter)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	want := specs(load(t, config.Starter))
	for name, text := range map[string]string{
		"mark and CRLF": "\uFEFF" + strings.ReplaceAll(config.Starter, "\n", "\r\n"),
		"blank lines":   strings.ReplaceAll(config.Starter, "\n", " \n\n"),
		"UTF-16":        string(wide),
	} {
		if diff := cmp.Diff(want, specs(load(t, text))); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}
