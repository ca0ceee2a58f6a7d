package mcptool

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	maxQuestions = 5
	// The pause before each further round grows by roundPause, as a server may be polling.
	roundPause, longestRoundPause = 20 * time.Millisecond, time.Second
)

// sendRounds sends a call, and again for as long as the server answers input_required. Nobody is
// there to answer a question, so each is declined, and noted for the model.
func (m *mount) sendRounds(ctx context.Context, session *mcp.ClientSession, tool target, params *mcp.CallToolParams) (
	raw json.RawMessage, notes []string, failure *protocol.Error,
) {
	for round := 0; ; round++ {
		raw, failure = m.send(ctx, session, tool, params)
		if failure != nil && round > 0 && failure.NoEffect { // an earlier round has run
			failure.NoEffect = false
			if !tool.effect.Repeatable() {
				failure.Kind = protocol.KindUnavailable
			}
		}
		if failure != nil || gjson.GetBytes(raw, "resultType").Str != "input_required" {
			return raw, notes, failure
		}
		params.RequestState, params.InputResponses = gjson.GetBytes(raw, "requestState").Str, mcp.InputResponseMap{}
		requests := gjson.GetBytes(raw, "inputRequests").Map()
		for key, request := range requests {
			if request.Get("method").Str == "elicitation/create" {
				params.InputResponses[key] = &mcp.ElicitResult{Action: "decline"}
				notes = append(notes, fmt.Sprintf("[A pool cannot ask the user, so this was declined: %.500q]", request.Get("params.message").Str))
			}
		}
		if len(params.InputResponses) < len(requests) || len(notes) > maxQuestions || len(requests) == 0 && params.RequestState == "" {
			return nil, nil, protocol.Errorf(interruptedKind(tool.effect.Repeatable()), "the tool stopped to ask its client for input, which a pool cannot give")
		}
		if sleep.For(ctx, min(time.Duration(round)*roundPause, longestRoundPause)) != nil {
			return nil, nil, protocol.Classify(ctx.Err())
		}
	}
}

// send makes one round of a call.
func (m *mount) send(ctx context.Context, session *mcp.ClientSession, tool target, params *mcp.CallToolParams) (json.RawMessage, *protocol.Error) {
	x := &exchange{repeatable: tool.effect.Repeatable(), isCall: true, headers: tool.headers, outlastsCancel: tool.meta.AnswersCancelled}
	raw, failure := x.run(ctx, func(ctx context.Context) error {
		_, err := session.CallTool(ctx, params)
		return err
	})
	switch {
	case tool.sessions != nil: // it says nothing of the server that lists the tools
	case x.response.Load() != nil:
		m.answers.Add(1)
	case failure.Kind != protocol.KindRateLimited && failure.Kind != protocol.KindCancelled:
		m.askRecheck()
	}
	return raw, failure
}
