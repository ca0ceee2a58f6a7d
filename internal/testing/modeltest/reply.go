package modeltest

import "slices"

// Reply is a server's answer to one request, in no provider's form.
type Reply struct {
	// Text is the assistant's text or, with a Status, the error's message.
	Text  string
	Calls []Call
	// Reasoning comes first: as reasoning_content and each call's extra_content, an encrypted item or a signed thinking block.
	Reasoning string
	// Finish replaces the finish reason, in the provider's own word.
	Finish string
	Fault  Fault

	// Status makes the reply an HTTP error. Header goes with it.
	Status int
	Header map[string]string
	// Raw is sent as the whole body, for quirks that no other field gives.
	Raw string
	// Func chooses the reply. As the last of a server's replies, it answers every further request too.
	Func func(Request) Reply
}

// Call is a tool call, sent exactly as given: the id may be empty and the arguments broken.
type Call struct{ ID, Name, Args string }

// Fault is a way for a stream to break: after the first call's name or, with no calls, after the text.
type Fault int

// The faults.
const (
	Dies          Fault = iota + 1 // end of file
	Stalls                         // silence, until the client leaves
	ErrorInStream                  // an error event that says "backend gone"
)

// The usage that every reply reports. InputTokens includes CachedTokens and WrittenTokens.
const (
	InputTokens   = 100
	CachedTokens  = 40
	WrittenTokens = 8
	OutputTokens  = 20
)

// Say is a final answer.
func Say(text string) Reply { return Reply{Text: text} }

// Calls is a turn that asks for tools.
func Calls(calls ...Call) Reply { return Reply{Calls: calls} }

// Fail is an HTTP error, in the provider's form.
func Fail(status int, message string) Reply { return Reply{Status: status, Text: message} }

// Func is a reply that depends on the request. Concurrent requests call choose concurrently.
func Func(choose func(Request) Reply) Reply { return Reply{Func: choose} }

// pieces cuts text up as a stream does.
func pieces(text string) (all []string) {
	for piece := range slices.Chunk([]rune(text), max(5, len(text)/20)) {
		all = append(all, string(piece))
	}
	return all
}

// signature is what a server signs its reasoning with.
func signature(reasoning string) string { return "signed:" + reasoning }
