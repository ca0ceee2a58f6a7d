package mcptool_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

// exitingServer lists one tool. At a call it writes $LAST_LINE and exits.
const exitingServer = `
while read -r line; do
	id=${line#*\"id\":}; id=${id%%,*}
	case $line in
	*server/discover*) answer='"error":{"code":-32601,"message":"no"}' ;;
	*'"initialize"'*) answer='"result":{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"s","version":"1"}}' ;;
	*tools/list*) answer='"result":{"tools":[{"name":"t","inputSchema":{"type":"object"}}]}' ;;
	*tools/call*) echo "$LAST_LINE"; exit ;;
	*) continue ;;
	esac
	echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$answer}"
done`

func TestACallThatARetiredServerLeavesUnansweredHadNoEffect(t *testing.T) {
	for lastLine, noEffect := range map[string]bool{`{"jsonrpc":"2.0","method":"notifications/toolpool/retired"}`: true, "bye": false} {
		server := mcptool.Server{Name: "s", Command: []string{"sh", "-c", exitingServer}, Env: map[string]string{"LAST_LINE": lastLine}}
		_, err := mount(t, server).tools["t"].Invoke(t.Context(), "{}")
		if err == nil || protocol.Classify(err).Kind != protocol.KindUnavailable || protocol.Classify(err).NoEffect != noEffect {
			t.Errorf("after %s: got %#v", lastLine, err)
		}
	}
}
