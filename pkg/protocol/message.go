package protocol

import "encoding/json"

// Role says who wrote a message.
type Role string

// The roles. A system prompt is not a message: it goes with each request.
const (
	RoleUser      Role = "user"
	RoleAssistant Role = "assistant"
	RoleTool      Role = "tool"
)

// Message is one entry in a conversation.
type Message struct {
	Role Role `json:"role"`
	// Content is the text. In a tool message it is what the model is shown, which may be cut.
	Content string `json:"content,omitempty"`

	// Calls are the tools that an assistant message asks for.
	Calls []ToolCall `json:"calls,omitempty"`
	// Model wrote an assistant message, as "provider:name".
	Model string `json:"model,omitempty"`
	// Raw is provider state, such as signed reasoning. It goes back unchanged, and only to Model.
	Raw json.RawMessage `json:"raw,omitempty"`
	// Tokens is what the assistant message cost.
	Tokens Tokens `json:"tokens,omitzero"`

	// Result is the whole result behind a tool message. Its ToolCallID names the call.
	Result *Result `json:"result,omitempty"`
	// Placeholder marks a tool message that stands in for a call that has gone to the background.
	// Its Result is pending.
	Placeholder bool `json:"placeholder,omitempty"`
	// Late marks a tool message with the result of a call that had a Placeholder. It answers no call
	// of the turn before it, so a provider may refuse it as a tool message: see model.LateText.
	Late bool `json:"late,omitempty"`
	// Unwrapped marks a tool message for a call whose run ended without it. No agent middleware has seen its result.
	Unwrapped bool `json:"unwrapped,omitempty"`
}

// Tokens counts what a model read and wrote.
type Tokens struct {
	// Input includes CachedInput, the part that the provider read from its prompt cache, and
	// CacheWrite, the part that it wrote there. CacheWriteHour is the part of that which it keeps for an hour.
	Input          int `json:"input"`
	CachedInput    int `json:"cached_input,omitempty"`
	Output         int `json:"output"`
	CacheWrite     int `json:"cache_write,omitempty"`
	CacheWriteHour int `json:"cache_write_hour,omitempty"`
}
