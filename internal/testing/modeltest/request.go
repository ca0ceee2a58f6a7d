package modeltest

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Request is what a client sent, in no provider's form.
type Request struct {
	Model, System string
	Messages      []Message
	Tools         []Tool
	// ToolChoice is "", "(any)", "(none)" or a tool's name, as in package model.
	ToolChoice string
	// Output is the schema for the answer, if any.
	Output    string
	MaxTokens int

	Header http.Header
	Body   []byte
}

// Message is an entry in a request's history. Each tool result is one, whatever the provider.
type Message struct {
	// Role is "user", "assistant" or "tool".
	Role, Text string
	Calls      []Call
	Reasoning  string
	// CallID names a result's call. Only Anthropic has IsError.
	CallID  string
	IsError bool
	// Images are data URLs. Chat Completions has a result's images in a user message after the turn's results.
	Images []string
}

// Tool is a tool on offer.
type Tool struct{ Name, Description, Parameters string }

// Results returns the text of the last assistant turn's results, in the order sent.
func (r Request) Results() (results []string) {
	for _, m := range r.Messages {
		switch m.Role {
		case "assistant":
			results = nil
		case "tool":
			results = append(results, m.Text)
		}
	}
	return results
}

// Turn counts the assistant's messages, so that a Func can answer a resumed run.
func (r Request) Turn() (n int) {
	for _, m := range r.Messages {
		if m.Role == "assistant" {
			n++
		}
	}
	return n
}

var validName = regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`)

// check holds the rules that providers share.
func (r Request) check() error {
	if r.Model == "" || len(r.Messages) == 0 {
		return errors.New("a request needs a model and messages")
	}
	return cmp.Or(r.checkTools(), r.checkHistory())
}

func (r Request) checkTools() error {
	names := map[string]bool{}
	for _, tool := range r.Tools {
		schema := gjson.Parse(tool.Parameters)
		switch {
		case !validName.MatchString(tool.Name), names[tool.Name]:
			return fmt.Errorf("tool name %q is invalid or repeated", tool.Name)
		case schema.Get("type").Str != "object", !schema.Get("properties").IsObject():
			return fmt.Errorf("tool %s: the schema must be an object with properties", tool.Name)
		case slices.ContainsFunc(gjson.GetMany(tool.Parameters, "anyOf", "oneOf", "allOf", "not", "enum"), gjson.Result.Exists):
			return fmt.Errorf("tool %s: the schema cannot have anyOf, oneOf, allOf, not or enum at its root", tool.Name)
		case contains(schema, isOlderDraft):
			return fmt.Errorf("tool %s: the schema must match draft 2020-12", tool.Name)
		case contains(schema, isBareArray):
			return fmt.Errorf("tool %s: an array in the schema has no items", tool.Name)
		}
		names[tool.Name] = true
	}
	if r.ToolChoice != "" && !names[r.ToolChoice] && (len(names) == 0 || r.ToolChoice[0] != '(') {
		return fmt.Errorf("tool choice %s names no tool on offer", r.ToolChoice)
	}
	return nil
}

func isBareArray(schema gjson.Result) bool {
	return schema.Get("type").Str == "array" && !schema.Get("items").Exists()
}

func isOlderDraft(schema gjson.Result) bool {
	return schema.Get("items").IsArray() || schema.Get("exclusiveMinimum").IsBool() || schema.Get("exclusiveMaximum").IsBool()
}

var lookaround = regexp.MustCompile(`\(\?<?[=!]|\\p\{`)

func hasLookaround(schema gjson.Result) bool {
	return lookaround.MatchString(schema.Get("pattern").Str + schema.Get("patternProperties.@keys|@tostr").Str)
}

// contains reports whether any object in a JSON value matches.
func contains(node gjson.Result, match func(gjson.Result) bool) bool {
	if node.Type != gjson.JSON {
		return false
	}
	for _, child := range node.ForEach {
		if contains(child, match) {
			return true
		}
	}
	return node.IsObject() && match(node)
}

func (r Request) checkHistory() error {
	seen, unanswered := map[string]bool{}, map[string]bool{}
	for _, m := range r.Messages {
		switch {
		case m.Role != "tool" && len(unanswered) > 0:
			return errors.New("a call has no result straight after it")
		case m.Role == "tool" && !unanswered[m.CallID]:
			return fmt.Errorf("result %q answers no open call", m.CallID)
		case m.Role != "assistant" && strings.TrimSpace(m.Text) == "" && len(m.Images) == 0:
			return fmt.Errorf("a %s message has no content", m.Role)
		}
		delete(unanswered, m.CallID)
		for _, call := range m.Calls {
			switch {
			case call.ID == "", seen[call.ID]:
				return fmt.Errorf("call id %q is empty or repeated", call.ID)
			case !validName.MatchString(call.Name):
				return fmt.Errorf("tool name %q in the history is invalid", call.Name)
			case !json.Valid([]byte(call.Args)), !gjson.Parse(call.Args).IsObject():
				return fmt.Errorf("the arguments of call %q are not a JSON object", call.ID)
			}
			seen[call.ID], unanswered[call.ID] = true, true
		}
	}
	if len(unanswered) > 0 {
		return errors.New("a call has no result straight after it")
	}
	return nil
}

// parseStreaming reads the body of a request for a stream, the only kind that the servers answer.
func parseStreaming(body []byte) (gjson.Result, error) {
	root := gjson.ParseBytes(body)
	if !json.Valid(body) || !root.Get("stream").Bool() {
		return root, errors.New("the body must be JSON that asks for a stream")
	}
	return root, nil
}
