// Package summarized carries the messages that a summary has replaced to the scripted model, which cannot read
// a summary, and finds its place by counting messages. They travel beside the request, so no provider is sent them.
package summarized

import (
	"context"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type key struct{}

type replacement struct{ covered, standIns []protocol.Message }

// With notes that a request starts with standIns, in place of the covered messages.
func With(ctx context.Context, covered, standIns []protocol.Message) context.Context {
	return context.WithValue(ctx, key{}, replacement{covered, standIns})
}

// Restore returns a request's messages with the covered ones back in place, if it starts with their stand-ins.
func Restore(ctx context.Context, messages []protocol.Message) []protocol.Message {
	r, _ := ctx.Value(key{}).(replacement)
	n := len(r.standIns)
	if n == 0 || len(messages) < n || messages[0].Content != r.standIns[0].Content {
		return messages
	}
	return slices.Concat(r.covered, messages[n:])
}
