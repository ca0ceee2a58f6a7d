package modeltest

import "net/http"

// TooLong is a provider's refusal of a request that does not fit the model's context.
// The Responses API sends it within a stream that has begun with status 200.
func TooLong(provider Provider) Reply {
	switch provider {
	case Anthropic:
		return Fail(http.StatusBadRequest, "prompt is too long: 200513 tokens > 200000 maximum")
	case Responses:
		failure := object{"code": "context_length_exceeded", "message": "Your input exceeds the context window of this model."}
		return Reply{Raw: event(object{"type": "response.failed", "sequence_number": 0, "response": response(object{"status": "failed", "error": failure})})}
	default:
		return Reply{Status: http.StatusBadRequest, Raw: encode(object{"error": object{
			"type": "invalid_request_error", "param": "messages", "code": "context_length_exceeded",
			"message": "This model's maximum context length is 128000 tokens. However, your messages resulted in 130000 tokens.",
		}})}
	}
}
