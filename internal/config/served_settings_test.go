package config_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/rs/zerolog"
)

// listingServer is a shell script that lists one tool, whose settings are in $SETTINGS.
const listingServer = `
while read -r line; do
	id=${line#*\"id\":}; id=${id%%,*}
	case $line in
	*server/discover*) answer='"error":{"code":-32601,"message":"no"}' ;;
	*'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*tools/list*) answer='"result":{"tools":[{"name":"t","inputSchema":{"type":"object"},"_meta":{"toolpool/settings":'$SETTINGS'}}]}' ;;
	*) continue ;;
	esac
	echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$answer}"
done`

func TestSettingsThatAServerLists(t *testing.T) {
	for _, c := range []struct {
		settings string
		trusted  bool
		want     string
	}{
		{`{"effect":"read_only","cache":"1m"}`, true, "read_only 1m0s"},
		{`{"effect":"read_only","cache":"1m"}`, false, "tool t: it brings settings of its own: if you trust"},
		{`{"timeout":"soon"}`, true, "tool t: timeout: expected a duration above zero"},
		{`{"cache":"1m"}`, true, "tool t: only a read-only tool can be cached"},
		{`{"max_sessions":2}`, true, "tool t: session_idle and max_sessions go with a session"},
		{`{"session":"{{call.run}}","serial":"a"}`, true, "drop serial"},
	} {
		file := load(t, fmt.Sprintf("mcpServers: {s: {command: sh, trust_hints: %t, env: {SETTINGS: %q}}}", c.trusted, c.settings))
		var got string
		file.Servers[0].Command = []string{"sh", "-c", listingServer}
		file.Servers[0].OnState = func(down error) { got += fmt.Sprintln(down) }
		offered := file.AllTools(t.Context(), zerolog.Nop())
		for _, tool := range offered {
			if spec := tool.Spec(); spec.Name == "s_t" {
				got = fmt.Sprint(spec.Effect, " ", spec.Cache)
			}
		}
		if !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", c.settings, got, c.want)
		}
	}
}
