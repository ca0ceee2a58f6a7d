package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// server is a file with one server, named s, that has the given keys.
func server(keys string) string { return `{"mcpServers": {"s": {` + keys + `}}}` }

func TestClientsVariablesAreExpanded(t *testing.T) {
	t.Setenv("MY_KEY", "hunter2-${userHome}")
	t.Setenv("EMPTY", "")
	t.Setenv("HOME", "/home/ann")
	for written, want := range map[string]string{
		"${env:MY_KEY}":                   "hunter2-${userHome}",
		"${MY_KEY:-none}":                 "hunter2-${userHome}",
		"${TOOLPOOL_UNSET:-a:b}${EMPTY}":  "a:b",
		"${env:EMPTY:-b}${EMPTY:-}":       "b",
		"${userHome}${/}${pathSeparator}": "/home/ann//",
		"$${input:key}":                   "${input:key}",
		"pa$SWORD":                        "pa$SWORD",
	} {
		c := load(t, strings.ReplaceAll(`{"mcpServers": {
			"local": {"command": "/@", "args": ["@"], "env": {"K": "@"}, "cwd": "/@"},
			"remote": {"url": "https://a.example/?k=@", "headers": {"K": "@"}}}}`, "@", "x"+written))
		local, remote := c.Servers[0], c.Servers[1]
		got := []string{local.Command[0][1:], local.Command[1], local.Env["K"], local.Dir[1:], strings.TrimPrefix(remote.URL, "https://a.example/?k="), remote.Headers["K"]}
		if !slices.Equal(got, slices.Repeat([]string{"x" + want}, 6)) {
			t.Errorf("%s gave %q, want x%s", written, got, want)
		}
		if strings.Contains(written, "MY_KEY") && (!slices.Contains(local.Secrets, want) || !slices.Contains(remote.Secrets, want)) {
			t.Errorf("the value of %s is not hidden", written)
		}
	}
}

func TestWhatIsMeantForAShellStays(t *testing.T) {
	c := load(t, `mcpServers: {s: {command: sh, args: [-c, "exec ${1} ${f%.txt} ${C:-80} $HOME"], env: {A: '$B', C: $D}}}`)
	if s := c.Servers[0]; s.Command[2] != "exec ${1} ${f%.txt} ${C:-80} $HOME" || s.Env["A"] != "$B" || s.Env["C"] != "$D" {
		t.Errorf("got %q and %q", s.Command, s.Env)
	}
	load(t, tool+`env: {A: "${input:a} ${env:TOOLPOOL_UNSET}"}`)
}

func TestAFileOfVSCode(t *testing.T) {
	write(t, "shop.env", "KEY=pa$SWORD\nPRICE=\"${USD} 5\"\nMODE=test\n")
	workspace, _ := os.Getwd()
	if err := os.Mkdir(".vscode", 0o700); err != nil {
		t.Fatal(err)
	}
	text := `{
	"inputs": [{"type": "promptString", "id": "unused"}],
	"servers": {
		"shop": {
			"type": "stdio", "command": "shop", "gallery": true, "version": "1.0.0", "dev": {"watch": "src/**/*.ts"},
			"args": ["${workspaceFolder}", "${workspaceFolderBasename}",
				// keep it safe
				"--read-only",
			],
			"env": {"MODE": "live"},
			"envFile": "${workspaceFolder}/shop.env",
		},
	},
}`
	if err := os.WriteFile(".vscode/mcp.json", []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(".vscode/mcp.json")
	if err != nil {
		t.Fatal(err)
	}
	s := c.Servers[0]
	if diff := cmp.Diff([]string{"shop", workspace, filepath.Base(workspace), "--read-only"}, s.Command); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff(map[string]string{"KEY": "pa$SWORD", "PRICE": "${USD} 5", "MODE": "live"}, s.Env); diff != "" {
		t.Error(diff)
	}
	if !slices.Contains(s.Secrets, "pa$SWORD") || slices.Contains(s.Secrets, workspace) {
		t.Errorf("the secrets are %q", s.Secrets)
	}
}

func TestATimeoutWithoutAUnit(t *testing.T) {
	for written, want := range map[string]time.Duration{
		"60": time.Minute, "2.5": 2500 * time.Millisecond, "900": 15 * time.Minute, "3600": time.Hour,
		"5000": 5 * time.Second, "600000": 10 * time.Minute, `"3000s"`: 50 * time.Minute,
	} {
		c := load(t, server(`"command": "x", "timeout": `+written))
		if got := tools.Raw(protocol.ToolSpec{Name: "t"}, nil, c.Servers[0].Options...).Spec().Timeout; got != want {
			t.Errorf("%s is %s, want %s", written, got, want)
		}
	}
}

func TestKeysOfOtherClients(t *testing.T) {
	c := load(t, `{"globalShortcut": "", "preferences": {}, "mcpServers": {
		"gemini": {"httpUrl": "https://a.example/mcp", "trust": true, "excludeTools": ["drop"]},
		"windsurf": {"serverUrl": "https://b.example/mcp", "disabledTools": ["wipe"]},
		"cline": {"command": "x", "transportType": "stdio", "disabledTools": []},
		"copilot": {"command": "x", "type": "local", "tools": ["*"], "sandboxEnabled": false},
		"off": {"command": "${input:x}", "enabled": false}
	}, "deny": ["rm"]}`)
	if len(c.Servers) != 4 || c.Servers[0].URL != "https://a.example/mcp" || c.Servers[1].URL != "https://b.example/mcp" {
		t.Errorf("got %+v", c.Servers)
	}
	if diff := cmp.Diff([]string{"gemini_drop", "windsurf_wipe", "rm"}, c.Deny); diff != "" {
		t.Error(diff)
	}
}

func TestWhatAPastedBlockCannotMeanIsRefused(t *testing.T) {
	const local, remote = `"command": "x", `, `"url": "https://a.example", `
	for _, c := range [][2]string{
		{server(local + `"env": {"K": "${input:shop_key}"}`), "s.env.K: ${input:shop_key} asks a person"},
		{server(local + `"args": ["--key=${input:shop-key}"]`), "s.args: ${input:shop-key} asks a person"},
		{server(local + `"args": ["${user_config.dir}"]`), `s.args: "${user_config.dir}" is not known`},
		{server(local + `"env": {"K": "${env:TOOLPOOL_UNSET}"}`), "s.env.K: the environment variable TOOLPOOL_UNSET is not set"},
		{server(local + `"env": {"K": "${A:-${B}}"}`), `s.env.K: "${A:-${B}" is not known`},
		{server(local + `"env": {"K": "${A:?}"}`), `s.env.K: "${A:?}" is not known`},
		{server(remote + `"headers": {"K": "${file:key.txt}"}`), `s.headers.K: "${file:key.txt}" is not known`},
		{server(`"url": "https://a.example/${config:path}"`), `s.url: "${config:path}" is not known`},
		{server(local + `"env": {"K": "$MY_KEY"}`), "s.env.K: clients differ on whether $NAME is a variable"},
		{server(local + `"args": ["--key=$MY_KEY"]`), "s.args: clients differ on whether $NAME"},
		{server(remote + `"headers": {"K": "Bearer $MY_KEY"}`), "s.headers.K: clients differ on whether $NAME"},
		{server(local + `"timeout": 3000`), "s.timeout: 3000 may be seconds or milliseconds"},
		{server(local + `"timeout": 7200`), "s.timeout: 7200 may be seconds or milliseconds"},
		{server(local + `"timeout": 0`), "s.timeout: expected a duration above zero"},
		{server(local + `"timeout": 1e30`), "s.timeout: expected a duration above zero"},
		{server(local + `"envFile": "absent.env"`), "s.envFile: cannot read it: no such file"},
		{server(local + `"envFile": "f"`), "s.envFile: line 1 of the file: expected NAME=value"},
		{server(local + `"includeTools": ["read"]`), "s.includeTools: a server has no list of its only tools"},
		{server(local + `"tools": ["read"]`), "s.tools: a server has no list of its only tools"},
		{server(local + `"excludeTools": ["files.delete"]`), "s.excludeTools: this tool gets another name"},
		{server(local + `"sandboxEnabled": true`), "s.sandboxEnabled: servers run in no sandbox"},
		{server(remote + `"oauth": {"clientId": "a"}`), "s.oauth: signing in is not supported"},
		{server(remote + `"httpUrl": "https://b.example"`), "s.httpUrl: the server has a url already"},
		{server(remote + `"transportType": "sse"`), "s.transportType: the older SSE transport"},
		{`{"servers": {"s": {"command": "x"}}, "mcpServers": {"s": {"command": "y"}}}`, "s: another server has this name"},
		{"mcpServers:\n  s:\n    command: x\n    args:\n    - --read-only // keep it safe", "s.args: YAML has no // or /* */ comments"},
		{"mcpServers: {s: {command: x, args: [-y, //safe,really\n --read-only]}}", "s.args: YAML has no // or /* */ comments"},
	} {
		if got := mistake(t, c[0]); !strings.Contains(got, ": mcpServers."+c[1]) || strings.Contains(got, "\n") {
			t.Errorf("%s\n got %s\nwant %s", c[0], got, c[1])
		}
	}
}
