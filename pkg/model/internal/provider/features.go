package provider

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// feature is a part of a request that some servers refuse, and that a turn can do without.
type feature string

// The features. Those that are exported are fields which an API adds of its own accord.
const (
	StreamOptions    feature = "stream_options"
	IncludeReasoning feature = "include"
	CacheControl     feature = "cache_control"

	forcedCall   feature = "a forced call"
	reasoning    feature = "earlier reasoning"
	images       feature = "images"
	answerSchema feature = "the answer's schema"
	toolSchemas  feature = "every tool's schema"
)

// schemaOf names one tool's schema as a feature. The name holds a hash, so a changed schema is tried again.
func schemaOf(spec protocol.ToolSpec) feature {
	return feature(fmt.Sprintf("the schema of %s, %.8x", spec.Name, sha256.Sum256(spec.Parameters)))
}

// blame finds the feature that a server refused from the refusal's wording, as servers share no codes. The first row that
// matches, and whose feature the request used, is taken.
var blame = []struct {
	feature feature
	wording *regexp.Regexp
	used    func(Request) bool
}{
	{StreamOptions, regexp.MustCompile(`stream_options|include_usage`), anyRequest},
	{CacheControl, regexp.MustCompile(`cache_control`), anyRequest},
	{IncludeReasoning, regexp.MustCompile(`(?i)encrypted content is not supported|reasoning\.encrypted_content|"param":\s*"include`), anyRequest},
	{forcedCall, regexp.MustCompile(`(?i)tool_choice.*(not (supported|compatible)|forces tool use)|not support.*tool_choice`), Request.forcesCall},
	{reasoning, regexp.MustCompile("(?i)bound to a different conversation|invalid `?signature|thinking.* cannot be modified|encrypted.content|'rs_"), hasReasoning},
	{answerSchema, regexp.MustCompile(`output_config\.format|output_format|response_format|text\.format|compiled grammar`), func(r Request) bool { return r.Output != nil }},
	{toolSchemas, regexp.MustCompile(`(?i)input_schema|invalid.(json.)?schema|invalid_function_parameters|JSON schema conversion`), func(r Request) bool { return len(r.Tools) > 0 }},
	{images, regexp.MustCompile(`(?i)image|\bvision|multi-?modal`), hasImages},
}

func anyRequest(Request) bool { return true }

func hasReasoning(r Request) bool {
	return slices.ContainsFunc(r.History, func(m Message) bool { return len(m.Raw) > 0 })
}

func hasImages(r Request) bool {
	return slices.ContainsFunc(r.History, func(m Message) bool { return len(m.Images) > 0 })
}

// features is a set.
type features map[feature]bool

// addBlamed adds the feature that a refusal blames. It reports false if there is none to add.
func (f features) addBlamed(refusal *Refusal, req Request) bool {
	if refusal.Status == http.StatusTooManyRequests || refusal.Status > 0 && refusal.Status < 400 {
		return false
	}
	for _, row := range blame {
		if f[row.feature] || !row.used(req) || !row.wording.Match(refusal.Body) {
			continue
		}
		blamed := row.feature
		if tool, ok := blamedTool(refusal, req.Tools); ok && blamed == toolSchemas && !f[tool.ownSchema] {
			blamed = tool.ownSchema
		}
		f[blamed] = true
		return true
	}
	return false
}

var toolInRefusal = regexp.MustCompile(`tools[.\[](\d+)|function '([\w-]+)'`)

// blamedTool finds the tool that a refusal names, by its position or its name.
func blamedTool(refusal *Refusal, tools []Tool) (Tool, bool) {
	if found := toolInRefusal.FindSubmatch(refusal.Body); found != nil {
		for i, tool := range tools {
			if string(found[1]) == strconv.Itoa(i) || string(found[2]) == tool.Name {
				return tool, true
			}
		}
	}
	return Tool{}, false
}

// remember keeps the features that the server will refuse in any conversation, so that it is not sent them again.
func (e Endpoint) remember(refused features) {
	for f := range refused {
		if f != reasoning && f != images && f != answerSchema && f != toolSchemas {
			e.refused.Store(f, true)
		}
	}
}

func (e Endpoint) knownRefusals() features {
	known := features{}
	for f := range e.refused.Range {
		known[f.(feature)] = true
	}
	return known
}
