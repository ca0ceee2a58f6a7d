// Package mcptest is an MCP server for tests, over HTTP or as a real process on stdio.
package mcptest

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// Variable makes a test binary whose TestMain calls Main a server. As "mute" it never answers,
// and as "broken" it exits at once, and as "stateful" it is [NewStateful]. See also [Script.Mode].
const Variable = "TOOLPOOL_TEST_MCP"

// Main serves on stdio and exits, if Variable is set.
func Main() {
	var script Script
	switch mode := os.Getenv(Variable); {
	case mode == "":
		return
	case json.Unmarshal([]byte(mode), &script) == nil:
		script.serveStdio()
	case mode == "mute":
		_, _ = io.Copy(io.Discard, os.Stdin)
	case mode == "stateful":
		_ = NewStateful(func() { os.Exit(3) }).Run(context.Background(), &mcp.StdioTransport{})
	case mode == "broken":
		fmt.Fprintln(os.Stderr, "no key is set")
		os.Exit(4)
	default:
		fmt.Println("a banner, which is not JSON")
		_ = NewServer(func() { os.Exit(3) }).Run(context.Background(), &mcp.StdioTransport{})
	}
	os.Exit(0)
}

// LongName is that of a tool, and is too long for a pool.
var LongName = strings.Repeat("long_", 14)

// NewServer returns a server whose tool "die" calls die.
func NewServer(die func()) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, &mcp.ServerOptions{PageSize: 5})
	add := func(name string, handle func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult) {
		tool := &mcp.Tool{
			Name: name, InputSchema: json.RawMessage(`{"type":"object","properties":{"n":{"maximum":9007199254740995}}}`),
			Annotations: &mcp.ToolAnnotations{ReadOnlyHint: strings.HasSuffix(name, "read")},
		}
		server.AddTool(tool, func(ctx context.Context, r *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return handle(ctx, r), nil
		})
	}
	sayName := func(_ context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult { return text(r.Params.Name) }
	for _, name := range []string{"files.read", "files_read", LongName} {
		add(name, sayName)
	}
	add("echo", func(_ context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: r.Params.Arguments}
	})
	add("meta", func(_ context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		return &mcp.CallToolResult{StructuredContent: r.Params.Meta}
	})
	add("answer", func(_ context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult { // with its arguments as the result
		result := new(mcp.CallToolResult)
		if err := json.Unmarshal(r.Params.Arguments, result); err != nil {
			result.SetError(err)
		}
		return result
	})
	add("env", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return text(strings.Join(os.Environ(), "\n"))
	})
	add("huge", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		return text(strings.Repeat("x", 300<<10))
	})
	add("grow", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		add("grown", sayName)
		return text("grew")
	})
	add("die", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		die()
		return text("lost")
	})
	add("resume", func(ctx context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult {
		for i, state := range []any{r.Params.Meta["toolpool/checkpoint"], json.RawMessage("9007199254740993")} {
			_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
				ProgressToken: r.Params.GetProgressToken(), Progress: float64(i), Meta: mcp.Meta{"toolpool/checkpoint": state},
			})
		}
		return text("resumed")
	})
	released := make(chan struct{})
	add("wait", func(ctx context.Context, r *mcp.CallToolRequest) *mcp.CallToolResult { // until "release" is called
		_ = r.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{
			ProgressToken: r.Params.GetProgressToken(), Message: "waiting", Progress: 1, Total: 2,
		})
		select {
		case <-released:
		case <-ctx.Done():
		}
		return text("waited")
	})
	add("release", func(context.Context, *mcp.CallToolRequest) *mcp.CallToolResult {
		close(released)
		return text("released")
	})
	return server
}

func text(s string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: s}}}
}
