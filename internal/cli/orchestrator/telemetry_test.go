package orchestrator_test

import (
	"encoding/hex"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	collector "go.opentelemetry.io/proto/otlp/collector/trace/v1"
	spans "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
)

// traces is an OTLP collector.
type traces struct {
	url     string
	mu      sync.Mutex
	raw     []byte
	spans   map[string]*spans.Span
	service map[string]string
}

func collectTraces(t *testing.T) *traces {
	c := &traces{spans: map[string]*spans.Span{}, service: map[string]string{}}
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		var request collector.ExportTraceServiceRequest
		if err := proto.Unmarshal(body, &request); err != nil {
			t.Error(err)
		}
		c.mu.Lock()
		defer c.mu.Unlock()
		c.raw = append(c.raw, body...)
		for _, process := range request.ResourceSpans {
			for _, span := range process.ScopeSpans[0].Spans {
				id := hex.EncodeToString(span.SpanId)
				c.spans[id] = span
				for _, attribute := range process.Resource.Attributes {
					if attribute.Key == "service.name" {
						c.service[id] = attribute.Value.GetStringValue()
					}
				}
			}
		}
	}))
	t.Cleanup(server.Close)
	c.url = server.URL
	return c
}

// path names a span and its ancestors, from the root.
func (c *traces) path(id string) string {
	span := c.spans[id]
	if span == nil {
		return "(missing)"
	}
	name := c.service[id] + ":" + span.Name
	if len(span.ParentSpanId) == 0 {
		return name
	}
	return c.path(hex.EncodeToString(span.ParentSpanId)) + " > " + name
}

func TestOneTraceSpansTheOrchestratorAndAWorker(t *testing.T) {
	t.Parallel()
	c := collectTraces(t)
	headers := make(chan string, 1)
	shop := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { headers <- r.Header.Get("Traceparent") }))
	defer shop.Close()
	f := newFolder(t, `
tools:
  flaky:
    description: Fail once.
    command: [sh, -c, 'echo "$TRACEPARENT" >> ledger; [ "$TOOLPOOL_ATTEMPT" = 2 ] || exit 75; echo "$1"', sh, "{{word}}"]
    retry: {delay: 1ms}
  shop:
    description: Ask the shop.
    http: {method: GET, url: "`+shop.URL+`"}
`, "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url)
	f.write("script.yaml", `turns: [{calls: [{name: flaky, args: {word: private}}, {name: shop}]}, {say: "{{results}}"}]`)
	f.write("empty.yaml", "builtins: []") // so that only the worker runs tools
	worker := f.worker()
	f.run(0, "run", "Go.", "--model", "script:script.yaml", "--config", "empty.yaml").prints("private")
	worker.signal(syscall.SIGTERM).exits(0)

	c.mu.Lock()
	defer c.mu.Unlock()
	seen := append(f.ledger(), <-headers)
	for i, tool := range []string{"flaky", "flaky", "shop"} {
		want := "orchestrator:invoke_agent default > orchestrator:turn 0 > orchestrator:send T > toolworker:process T > toolworker:execute_tool T"
		if got := c.path(strings.Split(seen[i], "-")[2]); got != strings.ReplaceAll(want, "T", tool) {
			t.Errorf("try %d was told of the span %s", i, got)
		}
	}
	for id, span := range c.spans {
		if hex.EncodeToString(span.TraceId) != strings.Split(seen[0], "-")[1] {
			t.Errorf("%s is in another trace", c.path(id))
		}
	}
	if seen[0] == seen[1] || len(c.spans) != 11 {
		t.Errorf("there are %d spans, and the tries were told %v", len(c.spans), seen)
	}
	if strings.Contains(string(c.raw), "private") {
		t.Error("a span holds an argument or a result")
	}
}

func TestAModelsSpanHasItsCachedTokens(t *testing.T) {
	t.Parallel()
	c, server := collectTraces(t), modeltest.Start(t, modeltest.Anthropic, modeltest.Say("Done."))
	newFolder(t, "builtins: [calculator]", "OTEL_EXPORTER_OTLP_ENDPOINT="+c.url).run(0, "run", "Go.", "--model", server.Model, "--base-url", server.URL)
	c.mu.Lock()
	defer c.mu.Unlock()
	counts := map[string]int64{}
	for _, span := range c.spans {
		for _, attribute := range span.Attributes {
			counts[attribute.Key] += attribute.Value.GetIntValue()
		}
	}
	if counts["gen_ai.usage.cache_read.input_tokens"] != modeltest.CachedTokens || counts["gen_ai.usage.cache_creation.input_tokens"] != modeltest.WrittenTokens {
		t.Errorf("the spans have %v", counts)
	}
}

func TestMetricsCountCallsAndCoverTheDashboard(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "builtins: {calculator: {cache: 1m}}\n"+`agent: {model: "script:script.yaml"}`)
	f.write("script.yaml", `turns:
- calls: [{name: calculator, args: {expression: "1+1"}}, {name: invented}, {name: calculator}]
- calls: [{name: calculator, args: {expression: "1+1"}}]
- say: Done.`)
	server := f.serve()
	server.ask("POST", "/v1/runs", `{"id": "r", "prompt": "Go."}`)
	var page string
	eventually(t, "the metrics have counted the run", func() bool {
		page = server.text("GET", "/metrics", "")
		return !slices.ContainsFunc([]string{
			`toolpool_calls_total{outcome="ok",pool="default",tool="calculator"} 2`,
			`toolpool_calls_total{outcome="invalid_args",pool="default",tool="calculator"} 1`,
			`toolpool_calls_total{outcome="outcome_unknown",pool="default",tool="calculator"} 0`,
			`toolpool_cache_hits_total{pool="default",tool="calculator"} 1`,
			`toolpool_call_run_seconds_count{pool="default",tool="calculator"} 3`,
			`toolpool_tool_workers{pool="default",tool="calculator"} 1`,
			`script.yaml",outcome="ok",pool="default"} 3`,
		}, func(line string) bool { return !strings.Contains(page, line+"\n") })
	})
	if strings.Contains(page, "invented") {
		t.Error("an invented tool has a series")
	}
	for _, file := range []string{"monitoring/alerts.yaml", "monitoring/dashboard.json", "kubernetes/scaling.yaml"} {
		text, err := os.ReadFile("../../../deploy/" + file)
		names := regexp.MustCompile(`toolpool_\w+`).FindAllString(string(text), -1)
		if err != nil || len(names) == 0 {
			t.Fatalf("%s names no metric: %v", file, err)
		}
		for _, name := range names {
			if !strings.Contains(page, "\n"+name+"{") {
				t.Errorf("%s names %s, which does not exist", file, name)
			}
		}
	}
}
