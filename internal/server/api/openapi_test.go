package api_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

// description is openapi.yaml, ready to judge answers.
type description struct {
	text []byte
	json gjson.Result
	// operations is by pattern, and mux finds a request's.
	operations map[string]gjson.Result
	mux        *http.ServeMux

	mu      sync.Mutex
	schemas *jsonschema.Compiler
}

var described = sync.OnceValue(func() *description {
	d := &description{text: must(os.ReadFile("openapi.yaml")), operations: map[string]gjson.Result{}, mux: http.NewServeMux(), schemas: jsonschema.NewCompiler()}
	var parsed any
	if err := yaml.Unmarshal(d.text, &parsed); err != nil {
		panic(err)
	}
	asJSON := must(json.Marshal(parsed))
	d.json = gjson.ParseBytes(asJSON)
	if err := d.schemas.AddResource("api", must(jsonschema.UnmarshalJSON(bytes.NewReader(asJSON)))); err != nil {
		panic(err)
	}
	for path, item := range d.json.Get("paths").ForEach {
		if path.Str == "/" {
			path.Str = "/{$}" // to a ServeMux, "/" is every path
		}
		for method, operation := range item.ForEach {
			if pattern := strings.ToUpper(method.Str) + " " + path.Str; method.Str != "parameters" {
				d.operations[pattern] = operation
				d.mux.Handle(pattern, http.NotFoundHandler())
			}
		}
	}
	return d
})

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// check holds JSON against the schema at a pointer, and refuses a field at its top that the schema does not name.
func (d *description) check(t *testing.T, pointer, text string) {
	t.Helper()
	d.mu.Lock()
	defer d.mu.Unlock()
	strict := "strict/" + fmt.Sprintf("%x", pointer)
	_ = d.schemas.AddResource(strict, map[string]any{"$ref": "../api" + pointer, "unevaluatedProperties": false}) // it may be there already
	if err := must(d.schemas.Compile(strict)).Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(text)))); err != nil {
		t.Errorf("%.1000s\nis not as openapi.yaml says: %v", text, err)
	}
}

// checkDescribed fails unless openapi.yaml has an answer's status and shape, and the query that earned it.
func checkDescribed(t *testing.T, req *http.Request, a answer) {
	t.Helper()
	d := described()
	_, pattern := d.mux.Handler(req)
	operation, known := d.operations[pattern]
	if a.status >= 400 && pattern != "POST /mcp" {
		d.check(t, "#/components/responses/Error/content/application~1json/schema", a.body)
	}
	if a.status >= 400 || !known {
		return
	}
	response := operation.Get("responses." + strconv.Itoa(a.status))
	if !response.Exists() {
		t.Errorf("openapi.yaml lacks status %d of %s", a.status, pattern)
	}
	method, path, _ := strings.Cut(pattern, " ")
	pointer := fmt.Sprintf("#/paths/%s/%s/responses/%d", strings.NewReplacer("/", "~1", "{", "%7B", "}", "%7D").Replace(path), strings.ToLower(method), a.status)
	if ref := response.Get("$ref"); ref.Exists() {
		pointer = ref.Str
	}
	if a.header.Get("Content-Type") == "application/json" {
		d.check(t, pointer+"/content/application~1json/schema", a.body)
	}
}

func TestOpenAPIHasExactlyTheRoutes(t *testing.T) {
	var want []string
	for pattern := range described().operations {
		want = append(want, pattern)
	}
	got := api.Patterns()
	slices.Sort(want)
	slices.Sort(got)
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-openapi.yaml +routes:\n%s", diff)
	}
}

func TestOpenAPIIsServedAndHasExactlyTheQueryParameters(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{})
	if s.do("GET /openapi.yaml", "").want(200).body != string(described().text) {
		t.Error("the file that is served differs")
	}
	for pattern, operation := range described().operations {
		var names []string
		for _, parameter := range operation.Get("parameters").Array() {
			if ref := parameter.Get("$ref").Str; ref != "" {
				parameter = described().json.Get(strings.ReplaceAll(ref[2:], "/", "."))
			}
			if parameter.Get("in").Str == "query" {
				names = append(names, parameter.Get("name").Str)
			}
		}
		if slices.Sort(names); len(names) > 0 {
			s.do(pattern+"?unheard=1", "[]").refused(400, fmt.Sprint("only ", names))
		}
	}
}
