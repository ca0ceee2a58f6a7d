package main

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const largeCalls, largeBytes = 64, 16 << 20

// largeText has lines, which JSON must escape.
func largeText() string { return strings.Repeat("\n"+strings.Repeat("x", 63), largeBytes/64) }

func escaped(text string) string { return strings.ReplaceAll(text, "\n", `\n`) }

// largeResults is a worker's peak memory while 64 results of 16 MiB come at once, for each kind of tool.
// Each is taken once.
func (b *bench) largeResults() {
	text := largeText()
	site := httptest.NewServer(largeSite(text))
	defer site.Close()
	file := filepath.Join(b.dir, "large.txt")
	check(os.WriteFile(file, []byte(text), 0o644))

	const own, mounted = `tools: {large: {description: Large., concurrency: 64, timeout: 10m, %s}}`, `mcpServers: {m: {concurrency: 64, timeout: 10m, %s}}`
	for _, kind := range []struct{ name, config string }{
		{"a Go function", ""},
		{"a command", fmt.Sprintf(own, "command: [/bin/cat, "+file+"]")},
		{"an HTTP endpoint", fmt.Sprintf(own, `http: {url: "`+site.URL+`/text"}`)},
		{"an MCP server that answers with JSON", fmt.Sprintf(mounted, `url: "`+site.URL+`/json"`)},
		{"an MCP server that answers with events", fmt.Sprintf(mounted, `url: "`+site.URL+`/events"`)},
		{"an MCP server on stdio", fmt.Sprintf(mounted, "command: "+must(os.Executable())+", env: {"+roleVariable+": mcp}")},
	} {
		b.report(&measure{name: kind.name, unit: "MiB", samples: []float64{b.largePeak(kind.config)}}, target{atMost: 768})
	}
}

// largePeak runs a toolworker with a config or, without one, the Go worker.
func (b *bench) largePeak(config string) float64 {
	dir := must(os.MkdirTemp(b.dir, "broker"))
	defer os.RemoveAll(dir)
	server := b.start("broker", dir)
	defer server.stop()
	ctx := context.Background()
	conn := must(broker.Connect(ctx, server.url))
	defer conn.Close()
	p := must(pool.Open(ctx, conn, pool.Config{}))
	defer p.Close()

	var worker process
	if config == "" {
		worker = b.start("toolpool", "-nats", server.url, "-large")
	} else {
		path := filepath.Join(b.dir, "large.yaml")
		check(os.WriteFile(path, []byte(config), 0o644))
		worker.Cmd = b.program("toolworker", "--nats", server.url, "--config", path)
		check(worker.Start())
	}
	defer worker.stop()
	var call protocol.ToolCall
	await("the tool", func() bool {
		for _, tool := range must(p.Tools(ctx)) {
			if strings.HasSuffix(tool.Name, "large") {
				call = protocol.ToolCall{Name: tool.Name, Args: json.RawMessage(`{}`)}
			}
		}
		return call.Name != ""
	})
	requests := func(yield func(pool.Request, error) bool) {
		for n := 0; n < largeCalls && yield(pool.Request{ToolCall: call}, nil); n++ {
		}
	}
	for result, err := range p.Stream(ctx, requests, pool.Options{}) {
		if content := must(result, err).Content; len(content) != largeBytes {
			panic(fmt.Sprintf("a large call gave %.300s", content))
		}
	}
	return worker.memory("VmHWM")
}

// largeSite serves text as it is, and as an MCP tool's result in both of the forms that HTTP has.
func largeSite(text string) http.Handler {
	mux, inJSON := http.NewServeMux(), escaped(text)
	mux.HandleFunc("GET /text", func(w http.ResponseWriter, _ *http.Request) { writeAll(w, text) })
	mux.HandleFunc("POST /{form}", func(w http.ResponseWriter, r *http.Request) {
		switch reply := mcpReply(must(io.ReadAll(r.Body)), inJSON); {
		case reply == nil:
			w.WriteHeader(http.StatusAccepted)
		case r.PathValue("form") == "events":
			w.Header().Set("Content-Type", "text/event-stream")
			writeAll(w, slices.Concat([]string{"data: "}, reply, []string{"\n"})...)
		default:
			w.Header().Set("Content-Type", "application/json")
			writeAll(w, reply...)
		}
	})
	return mux
}

func runMCPServer(context.Context, []string, func(string)) {
	text := escaped(largeText())
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		writeAll(os.Stdout, mcpReply(lines.Bytes(), text)...)
	}
}

// mcpReply returns the pieces of one line, or nil for a notification. text is escaped already.
func mcpReply(message []byte, text string) []string {
	var request struct {
		ID     json.RawMessage
		Method string
	}
	check(json.Unmarshal(message, &request))
	if request.ID == nil {
		return nil
	}
	body := map[string][]string{
		"initialize": {`"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"bench","version":"1"}}`},
		"ping":       {`"result":{}`},
		"tools/list": {`"result":{"tools":[{"name":"large","description":"Large.","inputSchema":{"type":"object"}}]}`},
		"tools/call": {`"result":{"content":[{"type":"text","text":"`, text, `"}]}`},
	}[request.Method]
	if body == nil {
		body = []string{`"error":{"code":-32601,"message":"no such method"}`}
	}
	return slices.Concat([]string{`{"jsonrpc":"2.0","id":`, string(request.ID), ","}, body, []string{"}\n"})
}

func writeAll(w io.Writer, pieces ...string) {
	for _, piece := range pieces {
		_, _ = io.WriteString(w, piece) // the caller checks what arrives
	}
}
