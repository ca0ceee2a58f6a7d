package callfile_test

import (
	"strings"
	"testing"
)

func assistant(fields string) string { return `{"role": "assistant", ` + fields + `}` }

func withParts(parts string) string { return assistant(`"content": [` + parts + `]`) }

func TestOtherFrameworksCallsAreRead(t *testing.T) {
	const (
		sdkCall  = `{"type": "tool-call", "toolCallId": "a", "toolName": "x", "input": {"userId": 1}}`
		chatCall = `{"id": "a", "type": "function", "function": {"name": "x", "arguments": "{\"userId\":1}"}}`
		ownCall  = `{"id": "a", "name": "x", "args": {"userId": 1}}`
	)
	for name, text := range map[string]string{
		"AI SDK":      withParts(`{"type": "text", "text": "Checking."}, ` + sdkCall),
		"AI SDK 4":    withParts(strings.Replace(sdkCall, "input", "args", 1)),
		"AI SDK call": sdkCall,
		"AI SDK, beside a call that the provider ran": withParts(`{"type": "tool-call", "toolCallId": "p", "toolName": "search", "input": {}, "providerExecuted": true},
			{"type": "tool-result", "toolCallId": "p", "toolName": "search", "output": {}}, ` + sdkCall),
		"camel case":  assistant(`"content": "", "toolCalls": [` + chatCall + `]`),
		"Bedrock":     `{"output": {"message": ` + withParts(`{"text": "Checking."}, {"toolUse": {"toolUseId": "a", "name": "x", "input": {"userId": 1}}}`) + `}}`,
		"Gemini":      `{"candidates": [{"content": {"role": "model", "parts": [{"text": "Checking."}, {"thoughtSignature": "s", "functionCall": ` + ownCall + `}]}}]}`,
		"Pydantic AI": `{"kind": "response", "parts": [{"part_kind": "text", "content": "Checking."}, {"part_kind": "tool-call", "tool_name": "x", "tool_call_id": "a", "args": {"userId": 1}}]}`,

		"only in additional_kwargs":     `{"type": "ai", "content": "", "tool_calls": [], "additional_kwargs": {"tool_calls": [` + chatCall + `]}}`,
		"in a message of a response":    `{"output": [{"type": "message", "role": "assistant", "content": [` + sdkCall + `]}]}`,
		"arguments beside the function": `{"id": "a", "type": "function", "function": {"name": "x"}, "arguments": {"userId": 1}}`,
		"copied three times": `{"type": "ai", "tool_calls": [` + ownCall + `], "additional_kwargs": {"function_call": {"name": "x", "arguments": "{}"}, "tool_calls": [` + chatCall + `]},
			"content": ["Checking.", {"type": "tool_use", "id": "a", "name": "x", "input": {}, "partial_json": "{\"userId\":1}"}]}`,
	} {
		entries, err := read(strings.NewReader(strings.ReplaceAll(text, "\n", "")))
		if got := brief(entries); err != nil || got != `1 a x {"userId":1};` {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestNoCallIsSkippedOrChanged(t *testing.T) {
	for text, want := range map[string]string{
		withParts("\n" + `{"type": "tool-weather", "toolCallId": "a", "input": {}}`):        `line 2: a part of type "tool-weather"`,
		withParts(`{"invoke": {"tool": "x"}}`):                                              `a part with "invoke"`,
		withParts(`{"text": "Checking.", "invoke": {"name": "x", "args": {}}}`):             `"invoke"`,
		withParts(`[` + block + `]`):                                                        "expected a JSON object",
		withParts(block + `, {"type": "tool-result", "toolCallId": "a"}`):                   `"tool-result"`,
		assistant(`"parts": [{"type": "tool-invocation"}]`):                                 `"tool-invocation"`,
		assistant(`"tool_calls": [` + plain + `], "content": [{"type": "dynamic-tool"}]`):   `"dynamic-tool"`,
		assistant(`"toolInvocations": [{"toolName": "x", "args": {}}]`):                     `"tool_invocations" seems to hold a call`,
		assistant(`"items": [{"call": {"function_name": "x", "arguments": "{}"}}]`):         `"items" seems to hold a call`,
		assistant(`"tool_calls": [{"id": "b", "name": "y"}], "content": [` + block + `]`):   `the call to "stock" is not among`,
		assistant(`"tool_calls": [` + plain + `], "function_call": {"name": "y"}`):          `the call to "y" is not among`,
		assistant(`"tool_calls": [], "tool_calls": [` + plain + `]`):                        `"tool_calls" twice`,
		`{"output": [{"type": "local_shell_call", "call_id": "a"}]}`:                        `"local_shell_call"`,
		`{"output": [{"type": "mcp_approval_request", "name": "x"}]}`:                       `"mcp_approval_request"`,
		`{"candidates": [{}, {}]}`:                                                          "2 choices",
		`{"name": "read", "name": "delete"}`:                                                `"name" twice`,
		`{"function": {"name": "read"}, "name": "delete"}`:                                  `"name" twice`,
		`{"function": {"name": "x"}, "params": {"n": 1}}`:                                   `has "params" but no "args"`,
		`{"type": "function_call", "status": "completed", "name": "x", "params": {}}`:       `has "params" but no "args"`,
		`{"type": "function_call", "status": "in_progress", "name": "x", "arguments": ""}`:  "still being written",
		`{"type": "tool_use", "name": "x", "input": {}, "partial_json": "{\"n\":1}"}`:       "still being written",
		`{"type": "tool-call", "name": "x", "input": {"n": 1}, "state": "input-streaming"}`: "still being written",
		`{"type": "tool-call", "name": "x", "input": {}, "output": "done"}`:                 "has run already",
	} {
		if entries, err := read(strings.NewReader(text)); err == nil || !strings.Contains(err.Error(), want) || len(entries) > 0 {
			t.Errorf("%s: got %q and %v, want %s", text, brief(entries), err, want)
		}
	}
}

func TestTheLastCallOfAMessageThatWasCutOffIsBroken(t *testing.T) {
	const calls = `"tool_calls": [{"name": "a", "args": {"n": 1}}, {"name": "b", "args": {"n": 1}}]`
	for _, text := range []string{
		`{"choices": [{"finish_reason": "length", "message": {"role": "assistant", ` + calls + `}}]}`,
		`{"role": "assistant", "stop_reason": "max_tokens", ` + calls + `}`,
		`{"type": "ai", "response_metadata": {"finish_reason": "MAX_TOKENS"}, ` + calls + `}`,
		`{"type": "AIMessageChunk", "tool_call_chunks": [{"args": "{\"n\": 1"}], ` + calls + `}`,
	} {
		entries, err := read(strings.NewReader(text))
		if err != nil || len(entries) != 2 || entries[0].Args[0] != '{' || !strings.Contains(string(entries[1].Args), "cut off") {
			t.Errorf("%s: got %q and %v", text, brief(entries), err)
		}
	}
}

func TestPartsThatAskForNothing(t *testing.T) {
	for _, text := range []string{
		withParts(`"Done.", null, {"type": "refusal"}, {"type": "image_url"}, {"type": "step-start"}, {"reasoningContent": {}}, {"text": ""}`),
		withParts(`{"type": "mcp_tool_use", "name": "x", "input": {}}, {"type": "web_search_tool_result"}`),
		assistant(`"content": "{\"name\": \"x\", \"args\": {}}", "name": "clerk", "annotations": [{"type": "url_citation"}]`),
		`{"type": "ai", "content": "", "additional_kwargs": {"tool_outputs": [{"type": "mcp_call", "name": "x", "arguments": "{}"}]}}`,
		`{"output": [{"type": "web_search_call"}], "tools": [{"type": "function", "name": "x", "parameters": {}}]}`,
	} {
		if entries, err := read(strings.NewReader(text)); err != nil || len(entries) > 0 {
			t.Errorf("%s: got %q and %v", text, brief(entries), err)
		}
	}
}
