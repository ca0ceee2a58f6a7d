package config_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/config"
)

// tool is a valid file of four lines, ready for one more setting.
const tool = "tools:\n  t:\n    description: T.\n    command: [cat]\n    "

func mistake(t *testing.T, text string) string {
	t.Helper()
	write(t, "f", text)
	_, err := config.Load("f")
	if err == nil {
		t.Fatalf("accepted: %.200s", text)
	}
	return err.Error()
}

func TestEachMistakeIsReportedOnceWithItsLine(t *testing.T) {
	for _, c := range [][2]string{
		{"tool: {}", `f:1: unknown key "tool": did you mean "tools"?`},
		{"AGENT: {}", `f:1: unknown key "AGENT": did you mean "agent"?`},
		{"- a", "f:1: expected keys and values, but found a list"},
		{tool + "timout: 1s", `f:5: tools.t: unknown key "timout": did you mean "timeout"?`},
		{tool + "retry: {colour: 1}", `f:5: tools.t.retry: unknown key "colour": use one of attempts, delay,`},
		{tool + "session: x", "f:5: tools.t.session: sessions are for whole MCP servers and for Go tools"},
		{tool + "serial: '{{call.nun}}'", "f:5: tools.t.serial: {{call.nun}} is not known: a call offers {{call.run}}, {{call.thread}}, {{call.scope}} and"},
		{tool + "timeout: 30", "f:5: tools.t.timeout: expected a duration"},
		{tool + "timeout: 0s", "f:5: tools.t.timeout: expected a duration above zero"},
		{tool + "concurrency: 1.5", "f:5: tools.t.concurrency: expected a whole number"},
		{tool + "rate: 10", "f:5: tools.t.rate: expected a rate"},
		{tool + "rate: 10/0s", "f:5: tools.t.rate: expected a rate"},
		{"mcpServers: {s: {command: x, session_idle: 1m}}", "f:1: mcpServers.s: session_idle and max_sessions go with a session"},
		{"mcpServers: {s: {command: x, session: true}}", "f:1: mcpServers.s.session: expected a key"},
		{"mcpServers: {s: {command: x, session: k, max_sessions: 1001}}", "f:1: mcpServers.s: max_sessions must be from 1 to 1000"},
		{"mcpServers: {s: {command: x, session: k, cache: 1m}}", "f:1: mcpServers.s: a result that depends on a session's state cannot be cached"},
		{"mcpServers: {s: {command: x, session: k, tools: {t: {serial: k}}}}", "f:1: mcpServers.s: a session's calls already run in order"},
		{"slots: 0", "f:1: slots: expected a whole number from 1 up"},
		{tool + "scope_rate: 10", "f:5: tools.t.scope_rate: expected a rate"},
		{tool + "serial:", "f:5: tools.t.serial: it is blank"},
		{tool + "serial: false", "f:5: tools.t.serial: expected a key, such as"},
		{tool + "serial: {{order}}", "f:5: tools.t.serial: expected text, but found keys and values (text that holds {{name}}"},
		{tool + "serial: '{{call.user}}'", "f:5: tools.t.serial: {{call.user}} is not known"},
		{tool + "serial: '{{b}}'\n    parameters: {properties: {a: {}}}", "f:2: tools.t: serial: {{b}} is not among the parameters"},
		{tool + "serial: '{{b}}'", "f:2: tools.t: serial: {{b}} is not among the parameters"},
		{"builtins: {calculator: {serial: '{{b}}'}}", "f:1: builtins.calculator: serial: {{b}} is not among the parameters"},
		{"mcpServers: {s: {command: x, serial: ' '}}", "f:1: mcpServers.s.serial: it is blank"},
		{"mcpServers: {s: {command: x, tools: {t: {serial: 'order {id}'}}}}", "f:1: mcpServers.s.tools.t.serial: it has braces that are no placeholder"},
		{tool + "effect: readonly", "f:5: tools.t.effect: expected one of read_only,"},
		{tool + "approval:", "f:5: tools.t.approval: expected true or false, but found nothing"},
		{tool + "cache: 5m", "f:2: tools.t: only a read-only tool can be cached"},
		{tool + "command: [ls]", `f:5: tools.t: "command" is already set on line 4`},
		{tool + "parameters: {type: objekt}", "f:5: tools.t.parameters: not a valid JSON Schema"},
		{tool + "parameters: {enum: [0042]}", "f:5: tools.t.parameters.enum: expected a number as JSON"},
		{tool + "env: {A: '${TOOLPOOL_UNSET}'}", "f:5: tools.t.env.A: the environment variable TOOLPOOL_UNSET is not set"},
		{tool + "env: {A: '{{call.user}}'}", "f:5: tools.t.env.A: {{call.user}} is not known"},
		{tool + "env: {A: '{{b}}'}\n    parameters: {properties: {a: {}}}", "f:2: tools.t: {{b}} is not among the parameters"},
		{"tools:\n  t: {description: T.}", "f:2: tools.t: it needs a command"},
		{"tools:\n  t: {command: [ls]}", "f:2: tools.t: it needs a description"},
		{"tools:\n  a.b: {description: T., command: [ls]}", `f:2: tools.a.b: tool name "a.b" is not valid`},
		{"tools:\n  t: {command: wc -w}", "f:2: tools.t.command: no shell splits a command"},
		{"tools:\n  t: {command: [wc, {{path}}]}", "f:2: tools.t.command: expected text, but found keys and values (text that holds {{name}}"},
		{"builtins: [calculater]", `f:1: builtins: unknown built-in tool "calculater": did you mean "calculator"?`},
		{"builtins: [calculator]\ntools: {calculator: {description: T., command: [ls]}}", "f:2: tools.calculator: a tool named calculator is already declared on line 1"},
		{tool + "htp: {}", `f:5: tools.t: unknown key "htp": did you mean "http"?`},
		{tool + "http: {url: 'https://a.example'}", "f:4: tools.t.command: a tool has either a command or an http block"},
		{"tools:\n  t: {description: T., http: {method: GET}}", `f:2: tools.t.http: it needs the key "url"`},
		{"tools:\n  t: {description: T., http: {url: 'https://{{host}}/'}}", "f:2: tools.t: the URL can hold a placeholder only after"},
		{"builtins: {fetch: {allow_networks: [intranet]}}", "f:1: builtins.fetch.allow_networks: expected an IP address"},
		{"mcp_servers: {}", `f:1: unknown key "mcp_servers": did you mean "mcpServers"?`},
		{"agent: {api: completions}", "f:1: agent.api: expected one of responses, chat"},
		{"agent: {fallback: {model: 'anthropic:a', api: chat}}", "f:1: agent.fallback: api chooses between OpenAI's APIs"},
		{"agent: {options: {tool_choice: required}}", "f:1: agent.options.tool_choice: it would hold in every turn"},
		{"agent: {tool_choice: none, options: {tool_choice: {type: auto}}}", "f:1: agent: options.tool_choice would replace tool_choice"},
		{"agent: {options: [seed]}", "f:1: agent.options: expected keys and values"},
		{"agent: {options: {tools: []}}", "f:1: agent.options.tools: toolpool sets this field itself"},
		{"mcpServers: {s: {}}", "f:1: mcpServers.s: it needs either a command or a url"},
		{"mcpServers: {s: {url: 'https://a.example', args: [x]}}", "f:1: mcpServers.s: args go with a command"},
		{"mcpServers: {s: {command: npx -y x}}", "f:1: mcpServers.s.command: no shell splits a command"},
		{"mcpServers: {s: {type: sse, url: 'https://a.example'}}", "f:1: mcpServers.s.type: the older SSE transport"},
		{"mcpServers: {s: {command: x, cache: 1m, tools: {t: {cache: 1m}}}}", "f:1: mcpServers.s.tools.t: only a read-only tool can be cached"},
		{"mcpServers: {s: {command: x, tools: {t: {aproval: true}}}}", `f:1: mcpServers.s.tools.t: unknown key "aproval"`},
		{"allow: ['*[a-]']", "f:1: allow: expected a tool's name"},
		{"deny: ['a*[b']", "f:1: deny: expected a tool's name"},
		{"allow: []", "f:1: allow: is empty"},
		{"deny: a, b", "f:1: deny: expected a tool's name"},
		{"deny: ['a[']", "f:1: deny: expected a tool's name"},
		{"agent: {model: gpt}", "f:1: agent.model: expected a model as openai:NAME"},
		{"agent: {fallback: [{base_url: x}]}", `f:1: agent.fallback: it needs the key "model"`},
		{"agent: {prices: {m: {input: .nan, output: 1}}}", "f:1: agent.prices.m.input: expected an amount"},
		{"deny: [a]\n---\ndeny: [b]", "f:3: a second document"},
		{tool + "cache: 1s\n   timeout: 1s\n# end\n", "f:6: this is not valid YAML"},
		{tool + "invalidates: [a\n    timeout: 1s\n", "f:5: this is not valid YAML"},
		{tool + "version: *v\n# end\n", "f:5: this is not valid YAML"},
		{"tools:\n\tt: {}\n", "f:2: this is not valid YAML: found character that cannot start any token (indent with spaces"},
		{"agent:\n  system:\u00a0A\n  max_turns: 1\n", "f:3: this is not valid YAML: mapping values are not allowed in this context (replace the no-break"},
		{"```yaml\n", "f:1: this is not valid YAML: found character that cannot start any token (remove the Markdown"},
		{"agent: {system: caf\xe9}", "cannot read the config file: f: the text is not UTF-8"},
	} {
		if got := mistake(t, c[0]); !strings.HasPrefix(got, c[1]) || strings.Contains(got, "\nf:") {
			t.Errorf("%q\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}

func TestAllMistakesAreReportedTogether(t *testing.T) {
	lines := strings.Split(mistake(t, "deny:\n"+strings.Repeat("- a b\n", 25)), "\n")
	if len(lines) != 21 || !strings.HasPrefix(lines[19], "f:21: ") || lines[20] != "f: and 5 more" {
		t.Errorf("got %q", lines)
	}
}

func TestErrorsHoldNoExpandedValue(t *testing.T) {
	t.Setenv("KEY", `hunter2."(`+strings.Repeat("x", 100))
	for _, text := range []string{
		tool + "timeout: ${KEY}", tool + "effect: ${KEY}", tool + "invalidates: ${KEY}", tool + "retry: {on: '${KEY}'}",
		tool + "parameters: {pattern: '${KEY}'}", tool + "parameters: {$ref: '${KEY}'}", tool + "parameters: {$ref: '#/${KEY}'}",
		"tools: {t: {description: T., http: {url: '${KEY}'}}}", "mcpServers: {s: {url: '${KEY}'}}", "mcpServers: {s: {command: x, prefix: '${KEY}'}}",
		"mcpServers: {s: {url: '${env:KEY}'}}", "mcpServers: {s: {command: x, envFile: '${KEY:-a}'}}", "mcpServers: {s: {command: x, excludeTools: '${KEY}'}}",
		"builtins: ${KEY}", "deny: ${KEY}", "agent: ${KEY}", "agent: {model: '${KEY}'}",
	} {
		if got := mistake(t, text); strings.Contains(got, "hunter2") {
			t.Errorf("%q gave %s", text, got)
		}
	}
}

func TestLimits(t *testing.T) {
	bomb := "x-0: &a0 [x, x]\n"
	for i := range 40 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
	}
	for _, c := range [][2]string{
		{bomb, "aliases written out"},
		{"x-a: &a " + strings.Repeat("x", 1<<19) + "\ndeny: [" + strings.Repeat("*a,", 100) + "]", "aliases written out"},
		{"agent: &a {<<: *a}", "f:1: values are nested deeper"},
		{"deny: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), "f:1: values are nested deeper"},
		{strings.Repeat("[", 1<<19), "max depth"},
		{strings.Repeat("#", 1<<20+1), "limit of 1 MiB"},
	} {
		if got := mistake(t, c[0]); !strings.Contains(got, c[1]) {
			t.Errorf("%.40q gave %s; want %s", c[0], got, c[1])
		}
	}
}

// FuzzLoad checks that any file gives valid tools, or an error that names it.
func FuzzLoad(f *testing.F) {
	for _, seed := range []string{config.Starter, tool + "rate: 1/s", "x-a: &a {cache: 1s}\nbuiltins: [{calculator: {<<: [*a]}}]"} {
		f.Add(seed)
	}
	path := filepath.Join(f.TempDir(), config.DefaultPath)
	f.Fuzz(func(t *testing.T, text string) {
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := config.Load(path)
		if err != nil {
			if !strings.Contains(err.Error(), path) {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, tool := range c.Tools {
			if err := tool.Err(); err != nil {
				t.Error(err)
			}
		}
	})
}
