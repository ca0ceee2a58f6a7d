package config_test

import (
	"fmt"
	"os"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
)

func TestAPastedBlock(t *testing.T) {
	c := load(t, `{
	"mcpServers": {
		"My Files": {"type": "stdio", "command": "/opt/my tools/npx", "args": ["-y", 007], "env": {"PORT": 80}, "autoApprove": []},
		"off": {"command": "x", "env": {"KEY": "${TOOLPOOL_UNSET}"}, "disabled": true},
		"web": {"type": "streamableHttp", "url": "https://a.example/mcp", "headers": {"A": "b"}, "disabled": false}
	}
}`)
	if len(c.Servers) != 2 || !c.HasTools() {
		t.Fatalf("got %+v", c.Servers)
	}
	files, web := c.Servers[0], c.Servers[1]
	if files.Prefix != "My_Files_" || !slices.Equal(files.Command, []string{"/opt/my tools/npx", "-y", "007"}) || files.Env["PORT"] != "80" || web.Headers["A"] != "b" {
		t.Errorf("got %+v", c.Servers)
	}
}

func TestSettingsOfServersAndTheirTools(t *testing.T) {
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	c := load(t, fmt.Sprintf(`
x-server: &server {command: %q, env: {%s: "on"}}
tools:
  echo: {description: The file's own., command: [cat], timeout: 1s}
mcpServers:
  dead: {command: ./absent}
  bare: {<<: *server, prefix: ""}
  s:
    <<: *server
    trust_hints: true
    timeout: 5s
    cache: 1m
    serial: "{{call.run}}"
    scope_concurrency: 2
    tools:
      echo: {effect: read_only}
      die: {approval: true, timeout: 2s, serial: fatal, scope_concurrency: 1}
`, self, mcptest.Variable))
	want := map[string]string{
		"echo":         "side_effects 1s 0s false 0",
		"files_read":   "side_effects 1m0s 0s false 0",
		"s_files_read": "read_only 5s 1m0s false 2{{call.run}}",
		"s_echo":       "read_only 5s 1m0s false 2{{call.run}}",
		"s_die":        "side_effects 2s 0s true 1fatal",
		"s_grow":       "side_effects 5s 0s false 2{{call.run}}",
	}
	got := map[string]string{}
	for _, tool := range c.AllTools(t.Context(), zerolog.Nop()) {
		if s := tool.Spec(); want[s.Name] != "" {
			got[s.Name] += fmt.Sprint(s.Effect, " ", s.Timeout, " ", s.Cache, " ", s.Approval, " ", s.ScopeConcurrency, s.Serial)
		}
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
