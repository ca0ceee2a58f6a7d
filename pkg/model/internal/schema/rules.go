package schema

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// rule is one thing that a provider refuses in a schema, and what it is sent instead.
type rule struct {
	uses Use
	// keywords are those that the rule looks at. Nil is all.
	keywords []string
	refuses  func(site) bool
	mend     func(site)
}

const (
	openAI = OpenAITool | OpenAIAnswer
	all    = AnyTool | openAI | AnthropicTool | AnthropicAnswer
)

// rules apply in order, to every schema in a document. They come from the providers' refusals, from
// Anthropic's page "Structured outputs schema rules", and from schemautil.go in its Go SDK.
var rules = []rule{
	// Providers read draft 2020-12, whichever draft a schema names.
	{all, words("items"), isList, toPrefixItems},
	{all, words("exclusiveMinimum exclusiveMaximum required"), isBoolean, toDescription},
	{all, words("type"), isArrayWithoutItems, allowAnyItems},

	{openAI, words("pattern"), isAdvancedPattern, toDescription},
	{openAI, words("patternProperties"), hasAdvancedPattern, toDescriptionAndOpen},
	{openAI, words("propertyNames"), always, toDescription},

	{AnthropicTool, words("properties required $ref"), always, renameInvalidProperties},

	// Anthropic compiles an answer's schema to a grammar, which has closed objects and few constraints.
	{AnthropicAnswer, words("$schema $id id $comment"), always, drop},
	{AnthropicAnswer, words("patternProperties prefixItems"), always, giveUp},
	{AnthropicAnswer, words("anyOf oneOf allOf"), isCombinedWithMore, giveUp},
	{AnthropicAnswer, words("properties items anyOf oneOf allOf"), holdsUntypedSchema, giveUp},
	{AnthropicAnswer, words("enum const"), holdsObjectOrList, giveUp},
	{AnthropicAnswer, words("$ref"), isRecursive, giveUp},
	{AnthropicAnswer, words("type"), hasUnlistedProperties, giveUp},
	{AnthropicAnswer, words("oneOf"), always, toAnyOf},
	{AnthropicAnswer, words("type"), isObject, closeObject},
	{AnthropicAnswer, words("pattern"), isAdvancedPattern, toDescription},
	{AnthropicAnswer, words("pattern"), matches(`\\[bB]|\d{3},?\d*\}`), toDescription},
	{AnthropicAnswer, words("format"), valueIsNot("date-time time date duration email hostname uri ipv4 ipv6 uuid"), toDescription},
	{AnthropicAnswer, words("minItems"), valueIsNot("0 1"), toDescription},
	{AnthropicAnswer, nil, keywordIsNot("type title description default enum const anyOf allOf $ref $defs definitions " +
		"properties required additionalProperties items minItems format pattern"), toDescription},
}

func words(text string) []string { return strings.Fields(text) }

func always(site) bool { return true }

func isList(s site) bool { return s.value().IsArray() }

func isBoolean(s site) bool { return s.value().IsBool() }

func isObject(s site) bool { return s.schema.is("object") }

func isArrayWithoutItems(s site) bool { return s.schema.is("array") && !s.schema.has("items") }

func valueIsNot(allowed string) func(site) bool {
	list := words(allowed)
	return func(s site) bool { return !slices.Contains(list, s.value().String()) }
}

func keywordIsNot(allowed string) func(site) bool {
	list := words(allowed)
	return func(s site) bool { return !slices.Contains(list, s.keyword) }
}

func matches(pattern string) func(site) bool {
	compiled := regexp.MustCompile(pattern)
	return func(s site) bool { return compiled.MatchString(s.value().Str) }
}

// goOnly finds what Go's engine has and a provider's may lack: Unicode and POSIX classes, flags and named groups.
var goOnly = regexp.MustCompile(`\\[pPzQ0]|\(\?[^:]|\[\[:`)

// advanced reports whether a pattern has those, or what Go's engine lacks too: lookarounds and backreferences.
func advanced(pattern string) bool {
	_, err := regexp.Compile(pattern)
	return err != nil || goOnly.MatchString(pattern)
}

func isAdvancedPattern(s site) bool { return advanced(s.value().Str) }

func hasAdvancedPattern(s site) bool {
	return slices.ContainsFunc(parseObject(s.value()).keys, advanced)
}

// isCombinedWithMore finds branches that add to another schema's properties. Closed, they would contradict it.
func isCombinedWithMore(s site) bool {
	return s.schema.has("type", "properties", "$ref") || s.schema.has("anyOf") && s.schema.has("oneOf") ||
		s.keyword == "allOf" && len(s.value().Array()) > 1
}

func holdsUntypedSchema(s site) bool {
	schemas := s.value().Array()
	if s.keyword == "properties" {
		schemas = s.value().Get("@values").Array()
	}
	return slices.ContainsFunc(schemas, func(schema gjson.Result) bool {
		return !parseObject(schema).has("type", "enum", "const", "$ref", "anyOf", "oneOf", "allOf")
	})
}

func holdsObjectOrList(s site) bool {
	values := []gjson.Result{s.value()}
	if s.keyword == "enum" {
		values = s.value().Array()
	}
	return slices.ContainsFunc(values, func(value gjson.Result) bool { return value.Type == gjson.JSON })
}

// hasUnlistedProperties finds an object that is meant to hold keys that its schema does not list, such as a map.
func hasUnlistedProperties(s site) bool {
	listed, more := s.schema.object("properties"), s.schema.get("additionalProperties")
	unlisted := func(name string) bool { return !listed.has(name) }
	return isObject(s) && more.Type != gjson.False &&
		(more.Exists() || len(listed.keys) == 0 || slices.ContainsFunc(texts(s.schema.get("required")), unlisted))
}

var reference = regexp.MustCompile(`"\$ref"\s*:\s*("(?:[^"\\]|\\.)*")`)

// isRecursive reports whether a reference leads back to itself, or to the document's root.
func isRecursive(s site) bool {
	seen := map[string]bool{}
	for queue := []string{s.value().Str}; len(queue) > 0; queue = queue[1:] {
		if queue[0] == "#" {
			return true
		}
		for _, next := range s.referencesAt(queue[0]) {
			if !seen[next] {
				seen[next] = true
				queue = append(queue, next)
			}
		}
	}
	return seen[s.value().Str]
}

// referencesAt lists the references within the schema that ref names. It reads each schema once,
// as a long chain of them is followed from every link.
func (c *copier) referencesAt(ref string) []string {
	within, known := c.references[ref]
	if !known {
		for _, found := range reference.FindAllStringSubmatch(c.document.at(ref).Raw, -1) {
			within = append(within, gjson.Parse(found[1]).Str)
		}
		c.references[ref] = within
	}
	return within
}
