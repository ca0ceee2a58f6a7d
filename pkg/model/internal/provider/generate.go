package provider

import (
	"context"
	"errors"
	"net/http"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// API is one form of request and stream.
type API struct {
	// Path follows the base URL.
	Path   string
	Header http.Header
	// ValidID says whether the API takes an id for a call.
	ValidID func(id string) bool
	// ToolSchemas and AnswerSchemas pick the rules for a request's schemas.
	ToolSchemas, AnswerSchemas schema.Use
	// Body returns a request's fields. Read gathers a stream into a turn, and passes on its text as it comes.
	// Beside an error, only the turn's Tokens count.
	Body func(Request) Object
	Read func(events Events, onText func(string)) (protocol.Message, error)
}

// Generate asks for one turn. No server says beforehand what its model takes, so when one refuses a
// feature that a turn can do without, it is asked again without that feature.
func (e Endpoint) Generate(ctx context.Context, api API, asked model.Request) (protocol.Message, error) {
	without, textSent := e.knownRefusals(), false
	onText := func(text string) {
		if text != "" && asked.OnText != nil {
			textSent = true
			asked.OnText(text)
		}
	}
	for {
		req := e.prepare(api, asked, without)
		turn, err := e.ask(ctx, api, req, onText)
		if refusal, ok := errors.AsType[*Refusal](err); ok && !textSent && without.addBlamed(refusal, req) {
			continue
		}
		if err == nil {
			e.remember(without)
			err = req.restore(&turn, asked.ToolChoice)
		}
		switch {
		case err == nil:
			turn.Role, turn.Model = protocol.RoleAssistant, e.Name()
			return turn, nil
		case ctx.Err() != nil:
			return protocol.Message{}, ctx.Err()
		}
		return protocol.Message{Tokens: turn.Tokens}, e.explain(err)
	}
}

func (e Endpoint) ask(ctx context.Context, api API, req Request, onText func(string)) (protocol.Message, error) {
	body, err := encode(api.Body(req), e.Extra)
	if err != nil {
		return protocol.Message{}, err
	}
	stream, err := e.post(ctx, api, body)
	if err != nil {
		return protocol.Message{}, err
	}
	defer stream.Close()
	return api.Read(readEvents(stream), onText)
}

// restore undoes in a turn what prepare changed in the request: it gives arguments their original names,
// notes that earlier reasoning was left out, and checks that a call which could not be forced was made.
func (r Request) restore(turn *protocol.Message, choice model.ToolChoice) error {
	for i, call := range turn.Calls {
		turn.Calls[i].Args = r.renames[call.Name].Undo(call.Args)
	}
	if r.without[reasoning] {
		turn.Raw = markRestart(turn.Raw)
	}
	chosen := func(call protocol.ToolCall) bool {
		return choice == model.ChooseRequired || call.Name == string(choice)
	}
	if choice != r.ToolChoice && !slices.ContainsFunc(turn.Calls, chosen) {
		return errNoCall
	}
	return nil
}
