package pool

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Answer is what became of the work that a call handed over.
type Answer struct {
	// By says who, for the history.
	By string
	// Content is the result's text, or with Error the failure's message.
	Content string
	// Error, if set, makes it a failure of that kind. The call is not tried again.
	Error protocol.Kind
}

// Callback gives its result to the call whose try was given token. It is safe to repeat.
// A success that follows a failure with the same token is kept as a note, once.
// A token that no stored call has is ErrNotFound.
func (p *Pool) Callback(ctx context.Context, token string, answer Answer) (protocol.CallbackOutcome, error) {
	c, err := p.dispatcher().FindByToken(ctx, token)
	if err != nil {
		return "", err
	}
	reply, err := p.dispatcher().Callback(ctx, c, token, dispatch.Answer(answer))
	return reply.Outcome, err
}

// Complete gives a parked call its result, with no token, and returns that. A call that is not parked is
// ErrConflict, and content that does not fit the tool's output schema is ErrInvalid.
func (p *Pool) Complete(ctx context.Context, key protocol.Key, answer Answer) (protocol.Result, error) {
	return p.dispatcher().Complete(ctx, key, dispatch.Answer(answer))
}
