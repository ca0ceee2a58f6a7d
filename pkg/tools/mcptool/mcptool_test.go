package mcptool_test

import (
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	goleak.VerifyTestMain(m)
}

// mounted is a running server, with the last tools that it offered.
type mounted struct {
	*testing.T
	tools  map[string]*tools.Tool
	offers chan []*tools.Tool
	log    lines
}

type lines chan string

func (l lines) Write(p []byte) (int, error) {
	l <- string(p)
	return len(p), nil
}

func mount(t *testing.T, server mcptool.Server) *mounted {
	m := &mounted{T: t, offers: make(chan []*tools.Tool, 100), log: make(lines, 1000)}
	server.Name, server.Log = "test", zerolog.New(m.log)
	ctx, stop := context.WithCancel(context.Background())
	done := make(chan error)
	go func() { done <- server.Run(ctx, func(offered []*tools.Tool) { m.offers <- offered }) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	m.awaitTools()
	return m
}

func (m *mounted) awaitTools() {
	m.tools = map[string]*tools.Tool{}
	for _, tool := range <-m.offers {
		m.tools[tool.Spec().Name] = tool
	}
}

func (m *mounted) awaitLog(text string) string {
	for {
		if line := <-m.log; strings.Contains(line, text) {
			return line
		}
	}
}

func (m *mounted) call(name, args string) protocol.Result {
	m.Helper()
	if m.tools[name] == nil {
		m.Fatalf("there is no tool %s: %s", name, <-m.log)
	}
	result, err := m.tools[name].Invoke(m.Context(), args)
	if err != nil {
		return protocol.Result{Content: string(protocol.Classify(err).Kind), Error: protocol.Classify(err)}
	}
	return result
}

// want checks a call's content, or the kind of its error.
func (m *mounted) want(name, args, content string) protocol.Result {
	m.Helper()
	result := m.call(name, args)
	if result.Content != content {
		m.Errorf("%s %s gave %.200q (%v), want %q", name, args, result.Content, result.Error, content)
	}
	return result
}

func overStdio(mode string) mcptool.Server {
	return mcptool.Server{Command: os.Args[:1], Env: map[string]string{mcptest.Variable: mode, "GORACE": "atexit_sleep_ms=0"}}
}

func overHTTP(t *testing.T, options *mcp.StreamableHTTPOptions) mcptool.Server {
	var endpoint *httptest.Server
	server := mcptest.NewServer(func() { endpoint.CloseClientConnections() })
	endpoint = httptest.NewUnstartedServer(handler(t, server, options))
	endpoint.Start()
	t.Cleanup(endpoint.Close)
	return mcptool.Server{URL: endpoint.URL}
}

func handler(t *testing.T, server *mcp.Server, options *mcp.StreamableHTTPOptions) http.Handler {
	t.Cleanup(func() {
		for session := range server.Sessions() {
			session.Close()
		}
	})
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
}

// eachTransport runs a test on stdio, and on HTTP with and without sessions.
func eachTransport(t *testing.T, test func(*mounted)) {
	t.Run("stdio", func(t *testing.T) { test(mount(t, overStdio("on"))) })
	t.Run("sessions", func(t *testing.T) { test(mount(t, overHTTP(t, nil))) })
	t.Run("stateless", func(t *testing.T) {
		test(mount(t, overHTTP(t, &mcp.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})))
	})
}
