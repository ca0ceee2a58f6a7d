package callfile

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// callKinds are the types of a call that the pool is to run.
var callKinds = []string{
	"function", "function_call", "custom", "custom_tool_call", // OpenAI, Gemini
	"tool_use",                       // Anthropic, Bedrock
	"tool_call", "invalid_tool_call", // LangChain, Vercel's AI SDK, Pydantic AI
}

// proseKinds are the types of a part that asks for nothing.
var proseKinds = strings.Fields(`text output_text text_plain refusal citations_content guard_content
	thinking redacted_thinking reasoning reasoning_content thought thought_signature compaction
	image image_url audio output_audio video file document inline_data file_data container_upload
	source source_url source_document step_start cache_point`)

// providerKinds are the types of a part about a tool that the provider ran itself.
var providerKinds = strings.Fields(`server_tool_use mcp_tool_use server_tool_call builtin_tool_call builtin_tool_return
	web_search_call file_search_call code_interpreter_call image_generation_call mcp_call mcp_list_tools
	executable_code code_execution_result`)

// kindField returns the type that an object states, as it is written.
func kindField(o object) string { return o.get("type", "part_kind", "block_type", "$type").Str }

// kindOfPart also knows parts that state no type, and are named by a field, as {"toolUse": {...}} is.
func kindOfPart(o object) string {
	if kind := kindField(o); kind != "" {
		return snakeCase(kind)
	}
	for _, kinds := range [][]string{callKinds, providerKinds, proseKinds} {
		if i := slices.IndexFunc(kinds, func(kind string) bool { return o.get(kind).Exists() }); i >= 0 {
			return kinds[i]
		}
	}
	return ""
}

func isCallKind(kind string) bool { return slices.Contains(callKinds, kind) }

func isProseKind(kind string) bool { return slices.Contains(proseKinds, kind) }

func ranByProvider(o object) bool {
	kind := kindOfPart(o)
	return slices.Contains(providerKinds, kind) || strings.HasSuffix(kind, "_tool_result") ||
		o.get("provider_executed").Bool() || o.get("execution").Str == "server" ||
		o.get("tool_use").Get("type").Str == "server_tool_use"
}

// seemsToHoldCall looks for a name beside arguments or a call's id, down to depth levels into value.
func seemsToHoldCall(value gjson.Result, depth int) bool {
	if value.Type != gjson.JSON || depth == 0 {
		return false
	}
	if o, err := objectOf(value); err == nil {
		if ranByProvider(o) {
			return false
		}
		if o.get("name", "tool", "tool_name", "function_name").Exists() && o.get("args", "arguments", "input", "call_id", "tool_call_id").Exists() {
			return true
		}
	}
	for _, inner := range value.ForEach {
		if seemsToHoldCall(inner, depth-1) {
			return true
		}
	}
	return false
}
