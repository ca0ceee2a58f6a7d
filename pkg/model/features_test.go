package model_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/model"
)

// refusing answers with reply, unless the request holds text.
func refusing(text, message string, reply modeltest.Reply) modeltest.Reply {
	return modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		if strings.Contains(string(req.Body), text) {
			return modeltest.Fail(400, message)
		}
		return reply
	})
}

func TestAFieldThatAServerRefusesIsSentOnlyOnce(t *testing.T) {
	for provider, c := range map[modeltest.Provider]struct{ field, message string }{
		modeltest.OpenAI:    {"stream_options", "Unrecognized request argument supplied: stream_options"},
		modeltest.Responses: {"include", "Encrypted content is not supported with this model."},
		modeltest.Anthropic: {"cache_control", "cache_control: Extra inputs are not permitted"},
	} {
		m, server := start(t, provider, refusing(`"`+c.field+`"`, c.message, modeltest.Say("ok")))
		generate(t, m, offering(""))
		generate(t, m, offering(""))
		same(t, len(server.Requests()), 3)

		// The user's own field is not dropped.
		fails(t, open(t, provider, server.URL, settings{extra: map[string]any{c.field: []string{}}}), c.message, false)
	}
}

func TestOneToolsSchemaNeverFailsTheOthers(t *testing.T) {
	const plain, odd = `{"type":"object","properties":{"a":{}}}`, `{"properties":{"b":{"x-odd":1}}}`
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for message, namesTheTool := range map[string]bool{
			"tools.1.custom.input_schema: JSON schema is invalid": true,
			"Invalid schema for function 'tool1'":                 true,
			"Invalid JSON schema: x-odd is not supported":         false,
		} {
			m, server := start(t, provider, refusing(`"x-odd":`, message, modeltest.Say("ok")))
			generate(t, m, offering(plain, odd))
			tools := server.Requests()[1].Tools
			same(t, []bool{tools[0].Parameters == plain, strings.HasSuffix(tools[1].Description, odd)}, []bool{namesTheTool, true})

			generate(t, m, offering(plain, plain))
			same(t, server.Requests()[2].Tools[1].Parameters, plain)
		}
	})
}

func TestARefusedAnswerSchemaGoesInThePrompt(t *testing.T) {
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		m, server := start(t, provider, refusing(`"json_schema"`, "This response_format type is unavailable now", modeltest.Say("1")))
		req := after()
		req.Output = json.RawMessage(`{"type":"integer"}`)
		generate(t, m, req)
		same(t, strings.HasSuffix(server.Requests()[1].System, string(req.Output)), true)
	})
}

func TestACallThatCannotBeForcedIsAskedFor(t *testing.T) {
	const message = `tool_choice: type "tool" and "any" are not supported for this model.`
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		for choice, asked := range map[model.ToolChoice]string{model.ChooseRequired: "one of the tools", "tool1": "the tool tool1"} {
			req := offering("", "")
			req.ToolChoice = choice
			m, server := start(t, provider, modeltest.Fail(400, message), modeltest.Calls(modeltest.Call{Name: "tool1"}), modeltest.Say("A guess."))
			same(t, generate(t, m, req).Calls[0].Name, "tool1")
			again := server.Requests()[1]
			same(t, []any{again.ToolChoice, strings.Contains(again.Messages[len(again.Messages)-1].Text, asked)}, []any{"", true})

			_, err := m.Generate(t.Context(), req)
			same(t, strings.Contains(fmt.Sprint(err), "made no such call"), true)
			same(t, server.Requests()[2].ToolChoice, "")
		}
	})
}

func TestOptionsAddToAndRemoveFromARequest(t *testing.T) {
	for provider, c := range map[modeltest.Provider]struct{ holder, removed string }{
		modeltest.OpenAI:    {"response_format", "stream_options"},
		modeltest.Responses: {"text", "include"},
		modeltest.Anthropic: {"output_config", "cache_control"},
	} {
		server := modeltest.Start(t, provider, modeltest.Say("1"))
		req := offering("")
		req.Output = json.RawMessage(`{"type":"integer"}`)
		generate(t, open(t, provider, server.URL, settings{extra: map[string]any{c.holder: map[string]string{"effort": "low"}, c.removed: nil}}), req)
		got := server.Requests()[0]
		same(t, []string{got.Output, gjson.GetBytes(got.Body, c.holder+".effort").Str}, []string{`{"type":"integer"}`, "low"})
		same(t, strings.Contains(string(got.Body), c.removed), false)
	}
}
