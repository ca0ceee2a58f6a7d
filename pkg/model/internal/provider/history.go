package provider

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/attachment"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Message is all that a provider may see of a protocol.Message.
type Message struct {
	Role protocol.Role
	// Text is blank only in a message that has calls.
	Text string
	// Calls have valid names, ids that are unique in the history, and objects for arguments.
	Calls []protocol.ToolCall
	// Raw is set only if this model wrote it, and has not refused it since.
	Raw json.RawMessage

	// CallID, Failed and Images belong to a tool's result. A late one has the user's role.
	CallID string
	Failed bool
	Images []Image
}

// Image is a picture in a format that providers take.
type Image struct{ MediaType, Base64 string }

// history returns messages in a form that strict servers accept. Unless reasoning was refused, a message's
// form depends only on those before it, which keeps providers' prompt caches warm.
func (e Endpoint) history(messages []protocol.Message, validID func(string) bool, without features) []Message {
	ids := callIDs{valid: validID, used: map[string]bool{}}
	history := make([]Message, len(messages))
	reasoningFrom := e.lastRestart(messages)
	background := false // whether the model has reason to expect late results
	for i, m := range messages {
		out := Message{Role: m.Role, Text: m.Content}
		if m.Role == protocol.RoleAssistant {
			out.Calls = ids.calls(m.Calls)
			if m.Model == e.Name() && i >= reasoningFrom && !without[reasoning] {
				out.Raw = m.Raw
			}
		}
		if m.Role == protocol.RoleTool && m.Result != nil {
			out.CallID, out.Failed = ids.answer(m.Result.ToolCallID), m.Result.Status == protocol.StatusError
			out.attach(m.Result.Parts, !e.NoImages && !without[images])
			background = background || m.Placeholder || m.Late
			if m.Late {
				m.Content = out.Text
				out.Role, out.Text = protocol.RoleUser, model.LateText(m)
			} else if background {
				out.Text = model.EscapeLateTags(out.Text)
			}
		}
		if len(out.Calls) == 0 && strings.TrimSpace(out.Text) == "" {
			out.Text = "(empty)"
		}
		history[i] = out
	}
	return history
}

func (m *Message) attach(parts []protocol.Part, images bool) {
	for _, part := range parts {
		if mediaType, taken := attachment.ImageType(part); images && taken {
			m.Images = append(m.Images, Image{mediaType, base64.StdEncoding.EncodeToString(part.Data)})
		} else {
			m.Text += attachment.Note(part)
		}
	}
}

// callIDs gives a call, and then its result, an id that the provider takes.
type callIDs struct {
	valid func(string) bool
	used  map[string]bool
	// open has the ids sent for the last turn's unanswered calls, by their stored id.
	open map[string][]string
}

func (c *callIDs) calls(stored []protocol.ToolCall) (sent []protocol.ToolCall) {
	c.open = map[string][]string{}
	for _, call := range stored {
		id := call.ID
		for id == "" || c.used[id] || !c.valid(id) {
			id = fmt.Sprintf("call_%.12x", sha256.Sum256(fmt.Append(nil, id, len(c.used))))
		}
		c.used[id], c.open[call.ID] = true, append(c.open[call.ID], id)
		sent = append(sent, protocol.ToolCall{ID: id, Name: validName(call.Name), Args: validArgs(call.Args)})
	}
	return sent
}

func (c *callIDs) answer(stored string) string {
	open := c.open[stored]
	if len(open) == 0 {
		return stored
	}
	c.open[stored] = open[1:]
	return open[0]
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]|^$`)

func validName(name string) string {
	return fmt.Sprintf("%.64s", notInName.ReplaceAllString(name, "_"))
}

// validArgs wraps what is not an object, so that the model still sees what it wrote.
func validArgs(stored json.RawMessage) json.RawMessage {
	args := protocol.ArgsFromText(string(stored))
	if args[0] == '{' {
		return args
	}
	return json.RawMessage(`{"invalid_arguments":` + string(args) + `}`)
}

// Args returns the arguments that a stream gave a call. If the token limit cut the call off before
// they began, they are broken, and do not pass for none.
func Args(text string, cutOff bool) json.RawMessage {
	if cutOff && strings.TrimSpace(text) == "" {
		return json.RawMessage(`"(cut off at the token limit)"`)
	}
	return protocol.ArgsFromText(text)
}
