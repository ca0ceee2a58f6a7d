// Package model is what an agent needs of a language model: messages in, one assistant turn out.
// Its subpackages connect to providers.
package model

import (
	"context"
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Model writes the assistant's next turn.
type Model interface {
	// Name is "provider:name", as the --model flag takes it.
	Name() string
	// Generate returns a whole turn or an error, never part of a turn. It does not retry.
	// A provider's failure is an *Error. Beside it, the message holds only the Tokens that were billed.
	Generate(ctx context.Context, req Request) (protocol.Message, error)
}

// Request is what a model is asked.
type Request struct {
	System   string
	Messages []protocol.Message
	Tools    []protocol.ToolSpec
	// ToolChoice defaults to the model's own choice.
	ToolChoice ToolChoice
	// Output, if set, is a JSON Schema that a final answer must fit.
	Output json.RawMessage
	// MaxOutputTokens bounds the turn's length. Zero leaves it to the provider's package.
	MaxOutputTokens int
	// OnText, if set, receives the turn's text as it arrives.
	OnText func(text string)
}

// ToolChoice is one of the constants, or the name of the tool that the model must call.
type ToolChoice string

// The choices that name no tool. They cannot collide with a tool's name.
const (
	ChooseAuto     ToolChoice = ""
	ChooseRequired ToolChoice = "(any)"
	ChooseNone     ToolChoice = "(none)"
)
