package config

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v3"
)

// Endpoint is a model and how it is asked: the agent's own, or a fallback. Its JSON is a stored format.
type Endpoint struct {
	// Model is "provider:name". The path in "script:path" is absolute.
	Model   string `json:"model"`
	BaseURL string `json:"base_url,omitempty"`
	// API is responses or chat.
	API string `json:"api,omitempty"`
	// Options is a JSON object with fields for every request.
	Options     json.RawMessage `json:"options,omitempty"`
	PromptCache *bool           `json:"prompt_cache,omitempty"`
}

// withFields adds an endpoint's keys to those of its block.
func (e *Endpoint) withFields(block fields) fields {
	block["model"] = set(&e.Model, modelName)
	block["base_url"] = set(&e.BaseURL, text)
	block["api"] = set(&e.API, oneOf("responses", "chat"))
	block["options"] = set(&e.Options, requestOptions)
	block["prompt_cache"] = set(&e.PromptCache, func(n node) *bool { return new(boolean(n)) })
	return block
}

func (e *Endpoint) check(block node) {
	if e.API != "" && strings.HasPrefix(strings.ToLower(e.Model), "anthropic:") {
		block.fail("api chooses between OpenAI's APIs, and an anthropic: model has neither: remove it")
	}
}

func fallback(n node) (e Endpoint) {
	if n.yaml.Kind != yaml.MappingNode {
		return Endpoint{Model: modelName(n)}
	}
	n.readNeeding(e.withFields(fields{}), "model")
	e.check(n)
	return e
}

func modelName(n node) string {
	return scalar(n, "a model as openai:NAME, anthropic:NAME, ollama:NAME or script:FILE", func(text string) (string, bool) {
		provider, name, _ := strings.Cut(text, ":")
		if provider == "script" {
			text = "script:" + n.file.resolve(name)
		}
		return text, provider != "" && name != ""
	})
}

// requestOptions refuses the fields that are the conversation itself: an option would replace them in silence.
func requestOptions(n node) json.RawMessage {
	entries := n.entries()
	for _, e := range entries {
		switch e.name {
		case "model", "messages", "input", "tools", "stream", "n":
			e.key.fail("toolpool sets this field itself, and a run would not work without its value: remove it")
		case "system", "instructions":
			e.key.fail("it would replace the system prompt: use agent.system")
		case "tool_choice":
			if choice := appendJSON(nil, e.value, text); string(choice) != "null" && gjson.GetBytes(choice, "type").Str != "auto" {
				e.key.fail("it would hold in every turn, so that the run might never end: use agent.tool_choice")
			}
		}
	}
	if len(entries) == 0 {
		return nil
	}
	return appendJSON(nil, n, text)
}
