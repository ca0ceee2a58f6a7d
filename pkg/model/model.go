// Package model is what an agent needs of a language model: messages in, one assistant turn out.
// Its subpackages connect to providers.
package model

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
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

// ErrContextTooLong is the Cause of an Error that says that the request does not fit the model's context.
var ErrContextTooLong = errors.New("the conversation is too long for the model's context")

// Error is a provider's failure, with a message that names the cause and what to try.
type Error struct {
	// Model is the Name of the model that failed.
	Model   string
	Message string
	// Status is the HTTP status, if there was one.
	Status int
	// Temporary says that asking again may work. RetryAfter is the least wait before that.
	Temporary  bool
	RetryAfter time.Duration
	Cause      error
}

func (e *Error) Error() string { return "model " + e.Model + ": " + e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// ToolSchema returns a tool's parameters in a form that providers accept: the root is an object
// with properties and no anyOf, oneOf, allOf, not or enum, and every array has items. The order of
// keys and the digits of numbers stay. The form may allow more than the original, so validate with that.
func ToolSchema(parameters json.RawMessage) json.RawMessage {
	accepted, _ := schema.Tool(parameters, schema.AnyTool)
	return accepted
}
