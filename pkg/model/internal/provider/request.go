package provider

import (
	"encoding/json"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Request is a model.Request as one server accepts it.
type Request struct {
	Model, System string
	History       []Message
	Tools         []Tool
	ToolChoice    model.ToolChoice
	// Output is nil if the answer has no schema, or if System states it.
	Output          json.RawMessage
	MaxOutputTokens int

	without features
	// renames is by the tool's name.
	renames map[string]schema.Renames
}

// Tool is a tool on offer.
type Tool struct {
	Name, Description string
	Parameters        json.RawMessage

	ownSchema feature
}

// May reports whether the request may use a feature, which it may until the server refuses it.
func (r Request) May(use feature) bool { return !r.without[use] }

func (e Endpoint) prepare(api API, asked model.Request, without features) Request {
	req := Request{
		Model: e.Model, System: asked.System, History: e.history(asked.Messages, api.ValidID, without),
		ToolChoice: asked.ToolChoice, MaxOutputTokens: asked.MaxOutputTokens,
		without: without, renames: map[string]schema.Renames{},
	}
	for _, spec := range asked.Tools {
		req.offer(spec, api.ToolSchemas)
	}
	for _, m := range req.History {
		for i, call := range m.Calls {
			m.Calls[i].Args = req.renames[call.Name].Apply(call.Args)
		}
	}
	if len(asked.Output) > 0 {
		req.constrainAnswer(asked.Output, api.AnswerSchemas)
	}
	if req.forcesCall() && without[forcedCall] {
		req.askForCall()
	}
	return req
}

// offer adds a tool. If the server has refused its schema, the model reads that in the description.
func (r *Request) offer(spec protocol.ToolSpec, use schema.Use) {
	tool := Tool{Name: spec.Name, Description: spec.Description, ownSchema: schemaOf(spec)}
	if r.without[tool.ownSchema] || r.without[toolSchemas] {
		tool.Description += "\n\nIts arguments must fit this JSON Schema: " + string(spec.Parameters)
		tool.Parameters = json.RawMessage(`{"type":"object","properties":{},"additionalProperties":true}`)
	} else {
		tool.Parameters, r.renames[spec.Name] = schema.Tool(spec.Parameters, use)
	}
	r.Tools = append(r.Tools, tool)
}

// constrainAnswer sets the answer's schema or, if the server cannot take it, states it in the system prompt.
func (r *Request) constrainAnswer(output json.RawMessage, use schema.Use) {
	if !r.without[answerSchema] {
		r.Output = schema.Answer(output, use)
	}
	if r.Output == nil {
		r.System = strings.TrimSpace(r.System + "\n\nGive your final answer as JSON alone. It must fit this JSON Schema: " + string(output))
	}
}

func (r Request) forcesCall() bool {
	return len(r.Tools) > 0 && r.ToolChoice != model.ChooseAuto && r.ToolChoice != model.ChooseNone
}

// askForCall puts in words the call that the server will not force.
func (r *Request) askForCall() {
	which := "the tool " + string(r.ToolChoice)
	if r.ToolChoice == model.ChooseRequired {
		which = "one of the tools"
	}
	r.History = append(r.History, Message{Role: protocol.RoleUser, Text: "In this turn you must call " + which + "."})
	r.ToolChoice = model.ChooseAuto
}
