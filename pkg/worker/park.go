package worker

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// maxHandoverBytes bounds what is kept of the answer of a try that handed its work over.
const maxHandoverBytes = 4 << 10

// issueToken gives a try its callback's token, if its tool has one. The hash goes in the try's
// started event, since the callback may come before the try has returned.
func (g *gate) issueToken(ctx context.Context, started *protocol.Event) context.Context {
	if !g.spec.Callback {
		return ctx
	}
	token := callback.NewToken(g.log.call.Key)
	started.Callbacks = []string{callback.Hash(token)}
	return tools.WithCallbackToken(ctx, token)
}

// park stores that a try has handed its work over, and ends the chain. Whatever that returns is dropped.
func (g *gate) park(handover protocol.Result) *outcome {
	defer g.claim.Release()
	parked := protocol.Event{
		Type: protocol.EventParked, Try: g.log.last.Try, Effect: g.spec.Effect, Version: g.spec.Version,
		Handover: shorten.Bytes(callback.Hide(handover.Content), maxHandoverBytes, " [cut]"),
	}
	if g.log.write(parked) != nil {
		return &outcome{err: errEnded}
	}
	g.worker.log.Info().Str("tool", g.spec.Name).Str("key", string(g.log.call.Key)).Int("attempts", parked.Try).Msg("parked")
	if w, call := g.worker, *g.log.call; g.session != nil {
		call.Args, call.Asked = nil, nil
		g.session.KeepWhile(func() time.Time {
			last, err := w.store.Events.Current(w.life, &call)
			switch {
			case err != nil:
				return time.Time{}
			case last.Finished():
				return last.Time
			}
			return w.store.Now()
		})
	}
	g.log.interrupt(g.deferParked())
	return &outcome{err: handback.ErrLeft}
}

// deferParked leaves a parked call to the scheduler.
func (g *gate) deferParked() *deferral {
	return g.deferFor(protocol.WaitsForCallback, g.log.call.Due().Sub(g.worker.store.Now()))
}

// hideTokens is for the error of a tool that may have quoted its token.
func hideTokens(err *protocol.Error) {
	err.Message, err.Detail = callback.Hide(err.Message), callback.Hide(err.Detail)
}
