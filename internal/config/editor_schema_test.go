package config_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/config"
)

func editorSchema(t *testing.T) *jsonschema.Schema {
	t.Helper()
	schema, err := jsonschema.NewCompiler().Compile("../../docs/toolpool.schema.json")
	if err != nil {
		t.Fatal(err)
	}
	return schema
}

func validate(t *testing.T, schema *jsonschema.Schema, text string) error {
	t.Helper()
	var document any
	if err := yaml.Unmarshal([]byte(text), &document); err != nil {
		t.Fatalf("%v in:\n%s", err, text)
	}
	return schema.Validate(document)
}

// loadError returns what the loader says of a file, or "<nil>".
func loadError(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), config.DefaultPath)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := config.Load(path)
	return fmt.Sprint(err)
}

// forms returns a schema and all those that it refers to for the same value.
func forms(s *jsonschema.Schema) []*jsonschema.Schema {
	if s == nil {
		return nil
	}
	all := []*jsonschema.Schema{s}
	for _, other := range slices.Concat([]*jsonschema.Schema{s.Ref}, s.AllOf, s.AnyOf) {
		all = append(all, forms(other)...)
	}
	return all
}

// The loader answers a word that is like no other with all the words that it takes in that place.
const nonsense = "zzzzzzzzzzzzzzzzzzzz"

var (
	offeredKeys   = regexp.MustCompile(`: use one of ([^\n]+)`)
	offeredValues = regexp.MustCompile(`(?:expected|use) one of ([^\n]+?)(?:, but found|\n|$)`)
)

func TestSchemaAndLoaderKnowTheSameWords(t *testing.T) {
	// place is a document with %s where the value belongs.
	compare := func(place, probe string, offer *regexp.Regexp, inSchema []string) {
		var inLoader []string
		if match := offer.FindStringSubmatch(loadError(t, fmt.Sprintf(place, probe))); match != nil {
			inLoader = strings.Split(match[1], ", ")
		}
		slices.Sort(inLoader)
		slices.Sort(inSchema)
		if !slices.Equal(inLoader, inSchema) {
			t.Errorf("in %s\nthe loader takes %v\nthe schema takes %v", fmt.Sprintf(place, probe), inLoader, inSchema)
		}
	}
	var walk func(s *jsonschema.Schema, place string)
	walk = func(s *jsonschema.Schema, place string) {
		var keys, values []string
		for _, form := range forms(s) {
			keys = slices.AppendSeq(keys, maps.Keys(form.Properties))
			for key, value := range form.Properties {
				walk(value, fmt.Sprintf(place, "{"+key+": %s}"))
			}
			if value, isMap := form.AdditionalProperties.(*jsonschema.Schema); isMap {
				walk(value, fmt.Sprintf(place, "{name: %s}"))
			} else if len(form.Properties) > 0 && form.AdditionalProperties != false {
				t.Errorf("the schema takes any key in %s", place)
			}
			if form.Enum != nil && !strings.Contains(place, "cache:") { // its 0 is a duration to the loader
				for _, value := range form.Enum.Values {
					values = append(values, fmt.Sprint(value))
				}
			}
		}
		compare(place, "{"+nonsense+": 1}", offeredKeys, keys)
		compare(place, nonsense, offeredValues, values)
	}
	walk(editorSchema(t), "%s")
}

func TestSchemaAndLoaderAgreeOnValues(t *testing.T) {
	schema := editorSchema(t)
	t.Setenv("NUMBER", "3")
	for text, valid := range map[string]bool{
		``:                     true,
		`builtins: calculator`: true,
		`builtins: [current_time, {calculator: }]`:                                             true,
		`builtins: {calculator: {cache: 0, timeout: 1h 30m, rate: 5/30s, approval: yes}}`:      true,
		`builtins: {calculator: {concurrency: "${NUMBER}", version: 2, retry: {on: failed}}}`:  true,
		`{x-slow: &slow {timeout: 7d}, builtins: {fetch: {<<: *slow}}}`:                        true,
		`agent: {fallback: ["a:b", {model: "c:d"}], prices: {"a:b": {input: 0.4, output: 2}}}`: true,
		`builtins: {calculator: {timeout: 30}}`:                                                false,
		`builtins: {calculator: {concurrency: 0}}`:                                             false,
		`builtins: {calculator: {rate: 10}}`:                                                   false,
		`builtins: {calculator: {approval: maybe}}`:                                            false,
		`tools: {t: {description: d}}`:                                                         false,
		`tools: {t: {command: [date]}}`:                                                        false,
		`tools: {a.b: {description: d, command: [date]}}`:                                      false,
		`tools: {t: {description: d, command: [date], http: {url: "https://example.com"}}}`:    false,
		`tools: {t: {description: d, dir: ., http: {url: "https://example.com"}}}`:             false,
		`mcpServers: {s: {url: "https://example.com", parameters: {type: object}}}`:            false,
		`agent: {model: gpt}`:                    false,
		`agent: {clear_tool_results: {keep: 1}}`: false,
	} {
		if err := validate(t, schema, text); (err == nil) != valid {
			t.Errorf("%s\nthe schema says %v", text, err)
		}
		if said := loadError(t, text); (said == "<nil>") != valid {
			t.Errorf("%s\nthe loader says %s", text, said)
		}
	}
}

func TestOwnFilesFitTheSchema(t *testing.T) {
	schema := editorSchema(t)
	snippet := regexp.MustCompile("(?s)```yaml\n((?:builtins|tools|mcpServers|allow|deny|agent):.*?)```")
	for _, pattern := range []string{"internal/config/starter.yaml", "*/toolpool.yaml", "*/*/toolpool.yaml", "docs/config.md", "docs/*-tools.md"} {
		paths, _ := filepath.Glob("../../" + pattern)
		if len(paths) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, path := range paths {
			data, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			texts := [][]string{{"", string(data)}}
			if filepath.Ext(path) == ".md" {
				texts = snippet.FindAllStringSubmatch(string(data), -1)
			}
			for _, text := range texts {
				if err := validate(t, schema, text[1]); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
		}
	}
}
