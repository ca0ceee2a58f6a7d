package httptool_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"pgregory.net/rapid"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func serve(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// newTool declares no properties, so that every argument is optional.
func newTool(t *testing.T, endpoint httptool.Endpoint, options ...tools.Option) *tools.Tool {
	t.Helper()
	tool := httptool.New(protocol.ToolSpec{Name: "t", Description: "A test.", Parameters: []byte(`{"type":"object"}`)}, endpoint, options...)
	if err := tool.Err(); err != nil {
		t.Fatal(err)
	}
	return tool
}

func TestRequests(t *testing.T) {
	base := serve(t, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		fmt.Fprint(w, strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("X-A"), string(body))), " "))
	})
	type e = httptool.Endpoint
	form := map[string]string{"content-type": "application/x-www-form-urlencoded"}
	for name, c := range map[string]struct {
		endpoint   e
		args, want string
	}{
		"path":            {e{URL: "/o/{{a}}/x"}, `{"a": "b/c?d#e f"}`, "GET /o/b%2Fc%3Fd%23e%20f/x"},
		"unescaped path":  {e{URL: "/café x/{{a}}"}, `{"a": "b/c"}`, "GET /caf%C3%A9%20x/b%2Fc"},
		"query":           {e{URL: "?q={{a}}&n={{n}}&fixed=a b#top"}, `{"a": "x&y=1+"}`, "GET /?q=x%26y%3D1%2B&fixed=a%20b"},
		"no query left":   {e{URL: "/s?n={{n}}"}, `{"other": 1}`, "GET /s"},
		"scope and meta":  {e{URL: "/{{call.scope}}?u={{call.meta.user}}"}, `{}`, "GET /acme?u=ann"},
		"header":          {e{Headers: map[string]string{"x-a": "<{{a}}>"}}, `{"a": 1}`, "GET / <1>"},
		"absent header":   {e{Headers: map[string]string{"x-a": "<{{a}}>"}}, `{}`, "GET /"},
		"the other args":  {e{Method: "post", URL: "/{{a}}"}, `{"a": 1, "n": 9007199254740995}`, `POST /1 {"n":9007199254740995}`},
		"delete":          {e{Method: "DELETE", URL: "/{{a}}"}, `{"a": 1, "b": 2}`, "DELETE /1"},
		"body":            {e{Body: []byte(`{"n": "{{n}}", "s": "x{{s}}", "no": "{{no}}", "l": ["{{l}}", "{{no}}", null, 1.50], "o": {}}`)}, `{"n": 9007199254740995, "s": "\",\"", "l": [1]}`, `POST / {"l":[[1],null,1.50],"n":9007199254740995,"o":{},"s":"x\",\""}`},
		"form":            {e{Method: "PUT", Headers: form}, `{"a": "x&y", "n": 7}`, "PUT / a=x%26y&n=7"},
		"dots":            {e{URL: "/o/{{a}}"}, `{"a": ".."}`, "invalid_args"},
		"dots in a value": {e{URL: "/o/{{a}}"}, `{"a": "x/../y"}`, "invalid_args"},
		"empty step":      {e{URL: "/o/{{a}}"}, `{"a": ""}`, "invalid_args"},
		"absent step":     {e{URL: "/o/{{a}}"}, `{}`, "invalid_args"},
		"line break":      {e{Headers: map[string]string{"X-A": "{{a}}"}}, `{"a": "x\r\nX-B: y"}`, "invalid_args"},
		"absent meta":     {e{URL: "?team={{call.meta.team}}"}, `{}`, "failed"},
	} {
		c.endpoint.URL = base + c.endpoint.URL
		ctx := tools.WithCall(t.Context(), tools.Call{Call: protocol.Call{Scope: "acme", Meta: map[string]string{"user": "ann"}}})
		result, err := newTool(t, c.endpoint).Invoke(ctx, c.args)
		if err != nil && protocol.Classify(err).NoEffect {
			result.Content = string(protocol.Classify(err).Kind)
		}
		if result.Content != c.want {
			t.Errorf("%s: got %s, %v; want %s", name, result.Content, err, c.want)
		}
	}
}

func TestAnyTextArrivesAsItWasGiven(t *testing.T) {
	routes := http.NewServeMux()
	routes.HandleFunc("POST /a/{step}/b", func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Text string }
		_ = json.NewDecoder(r.Body).Decode(&body)
		fmt.Fprintf(w, "%q %q %q", r.PathValue("step"), r.URL.Query(), body.Text)
	})
	tool := newTool(t, httptool.Endpoint{URL: serve(t, routes.ServeHTTP) + "/a/{{v}}/b?q={{v}}", Body: []byte(`{"text": "{{v}}"}`)})
	for seed := range 200 {
		text := "x" + rapid.String().Example(seed) + "x"
		result, err := tool.Invoke(t.Context(), map[string]string{"v": text})
		if want := fmt.Sprintf(`%q map["q":[%[1]q]] %[1]q`, text); result.Content != want {
			t.Errorf("got %s, %v; want %s", result.Content, err, want)
		}
	}
}

func TestMistakesNameNoSecret(t *testing.T) {
	for want, endpoint := range map[string]httptool.Endpoint{
		"must look like":       {URL: "example.com/hunter2"},
		"written as %25":       {URL: "https://example.com/hunter2%"},
		"only after its host":  {URL: "https://example.com{{path}}?key=hunter2"},
		"one word":             {Method: "GET hunter2"},
		"holds a line break":   {Headers: map[string]string{"A": "hunter2\n"}},
		"the name of a header": {Headers: map[string]string{"A:": "hunter2"}},
		"set twice":            {Headers: map[string]string{"A": "hunter2", "a": ""}},
		"not valid JSON":       {Body: []byte(`{"hunter2`)},
	} {
		endpoint.URL = cmp.Or(endpoint.URL, "https://example.com")
		err := httptool.New(protocol.ToolSpec{Name: "t", Description: "A test."}, endpoint).With(tools.ReadOnly()).Err()
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}
