package mcptest

import (
	"context"
	"encoding/json"
	"os"
	"os/exec"
	"strconv"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// NewStateful returns a server whose tool "count" counts the calls of each MCP session. Its tool "spawn"
// starts a child that leaves the process group and has no environment, as a browser's might. That takes Linux.
func NewStateful(die func()) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "stateful", Version: "1"}, nil)
	add := func(name string, answer func(*mcp.ServerSession) int) {
		tool := &mcp.Tool{Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"tab":{}}}`)}
		server.AddTool(tool, func(_ context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return text(strconv.Itoa(answer(r.Session))), nil
		})
	}
	var mu sync.Mutex
	counts := map[*mcp.ServerSession]int{}
	add("count", func(session *mcp.ServerSession) int {
		mu.Lock()
		defer mu.Unlock()
		counts[session]++
		return counts[session]
	})
	add("die", func(*mcp.ServerSession) int { die(); return 0 })
	add("spawn", func(*mcp.ServerSession) int {
		child := exec.Command("setsid", "sleep", "600") //nolint:noctx // it is meant to stay
		child.Env = []string{"PATH=" + os.Getenv("PATH")}
		if child.Start() != nil {
			return 0
		}
		return child.Process.Pid
	})
	return server
}
