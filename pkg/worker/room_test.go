//go:build unix

package worker_test

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/command"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

const largeTimeout = 3 * time.Second

var (
	largeText = strings.Repeat("0123456789", 30_000)
	largeSpec = protocol.ToolSpec{Name: "large", Description: "Answer at length.", Timeout: largeTimeout}
)

func largeGo(result protocol.Result) *tools.Tool {
	return tools.Raw(largeSpec, func(context.Context, json.RawMessage) (protocol.Result, error) { return result, nil })
}

func largeCommand(t *testing.T) *tools.Tool {
	file := filepath.Join(t.TempDir(), "large")
	if err := os.WriteFile(file, []byte(largeText), 0o600); err != nil {
		t.Fatal(err)
	}
	return command.New(largeSpec, command.Program{Command: []string{"cat", file}})
}

func largeHTTP(t *testing.T) *tools.Tool {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, largeText) }))
	t.Cleanup(site.Close)
	return httptool.New(largeSpec, httptool.Endpoint{Method: http.MethodPost, URL: site.URL})
}

func largeMCP(t *testing.T, asJSON bool) *tools.Tool {
	server := mcp.NewServer(&mcp.Implementation{Name: "large"}, nil)
	server.AddTool(&mcp.Tool{Name: "large", Description: "Answer at length.", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: largeText}}}, nil
		})
	site := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, &mcp.StreamableHTTPOptions{JSONResponse: asJSON}))
	t.Cleanup(site.Close)
	offers := make(chan []*tools.Tool, 1)
	var mounted sync.WaitGroup
	t.Cleanup(mounted.Wait)
	mounted.Go(func() {
		mount := mcptool.Server{Name: "large", URL: site.URL, Options: []tools.Option{tools.Timeout(largeTimeout)}}
		_ = mount.Run(t.Context(), func(offered []*tools.Tool) { offers <- offered })
	})
	return (<-offers)[0]
}

// holder is a middleware that keeps large results in hand until it is told to let go.
type holder struct {
	entered, holding atomic.Int64
	letGo            chan struct{}
}

func (h *holder) wrap(next middleware.Handler) middleware.Handler {
	return func(ctx context.Context, req middleware.Request) (protocol.Result, error) {
		h.entered.Add(1)
		result, err := next(ctx, req)
		if len(result.Content) >= len(largeText) {
			h.holding.Add(1)
			<-h.letGo
		}
		return result, err
	}
}

// crowd makes five calls on a worker with room for two results, and holds those for longer than the tool's timeout.
func crowd(t *testing.T, large *tools.Tool) []protocol.Result {
	f := pooltest.NewFleet(t)
	h := &holder{letGo: make(chan struct{})}
	letGo := sync.OnceFunc(func() { close(h.letGo) })
	defer letGo()
	f.Start(worker.Config{
		Tools:      []*tools.Tool{large, pooltest.NewProbe("small", nil).Tool, pooltest.Blocker("clock", tools.Timeout(largeTimeout+time.Second/2)).Tool},
		Middleware: []middleware.Middleware{h.wrap}, MaxHeldBytes: len(largeText) * 5 / 2,
	})
	results := f.Queue(pool.Options{}, slices.Repeat([]protocol.ToolCall{pooltest.ToolCall(large.Spec().Name, `{}`)}, 5)...)
	pooltest.Eventually(t, "the room is full", func() bool { return h.entered.Load() == 5 && h.holding.Load() >= 2 })
	f.Do("clock", `{}`)
	if result := f.Do("small", `{}`); result.Error != nil {
		t.Errorf("a small call gave %v", result.Error)
	}
	if held := h.holding.Load(); held != 2 {
		t.Errorf("the worker held %d large results, with room for 2", held)
	}
	letGo()
	return results()
}

func wantLargeText(t *testing.T, results []protocol.Result) {
	t.Helper()
	for _, result := range results {
		if result.Content != largeText || result.Attempts != 1 {
			t.Errorf("after %d tries a call gave %.200s", result.Attempts, result.Content)
		}
	}
}

func TestLargeResultsWaitForRoomAndDoNotTimeOut(t *testing.T) {
	t.Parallel()
	for kind, build := range map[string]func(*testing.T) *tools.Tool{
		"command":    largeCommand,
		"HTTP":       largeHTTP,
		"MCP JSON":   func(t *testing.T) *tools.Tool { return largeMCP(t, true) },
		"MCP events": func(t *testing.T) *tools.Tool { return largeMCP(t, false) },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			wantLargeText(t, crowd(t, build(t)))
		})
	}
}

func TestAGoToolsResultIsWholeAfterItsWaitForRoom(t *testing.T) {
	t.Parallel()
	want := protocol.Result{
		Content: largeText, Value: json.RawMessage(`{"n":1}`), Artifact: json.RawMessage(`[2]`),
		Parts: []protocol.Part{{MediaType: "image/png", Data: []byte{3}}, {MediaType: "image/gif", Name: "b", Data: []byte{4, 5}}},
	}
	for _, r := range crowd(t, largeGo(want)) {
		if diff := cmp.Diff(want, protocol.Result{Content: r.Content, Value: r.Value, Artifact: r.Artifact, Parts: r.Parts}); diff != "" {
			t.Errorf("%.1000s", diff)
		}
	}
}

func TestAResultLargerThanTheRoomNeedsNoTemporaryFolder(t *testing.T) {
	f, large := pooltest.NewFleet(t), largeCommand(t)
	t.Setenv("TMPDIR", filepath.Join(t.TempDir(), "missing"))
	f.Start(worker.Config{Tools: []*tools.Tool{large}, MaxHeldBytes: 1})
	wantLargeText(t, f.Queue(pool.Options{}, slices.Repeat([]protocol.ToolCall{pooltest.ToolCall("large", `{}`)}, 3)...)())
}
