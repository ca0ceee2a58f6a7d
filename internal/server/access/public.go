package access

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Public is what a route may do for a request that has shown no token.
type Public struct{ calls *dispatch.Dispatcher }

// PublicOf returns that part of a pool.
func PublicOf(p *pool.Pool) Public { return Public{dispatch.Of(p)} }

// Settings returns the pool's settings as they were last read.
func (p Public) Settings() protocol.Settings { return p.calls.Store().Settings() }

// Ready returns nil while new calls can be stored, and else the reason why not.
func (p Public) Ready() error { return p.calls.Store().Ready() }

// Callback gives its result to the call that was given token. It asks for the answer only once it has found that call.
func (p Public) Callback(ctx context.Context, token string, read func() (dispatch.Answer, error)) (protocol.Key, dispatch.Reply, error) {
	c, err := p.calls.FindByToken(ctx, token)
	if err != nil {
		return "", dispatch.Reply{}, err
	}
	answer, err := read()
	if err != nil {
		return "", dispatch.Reply{}, err
	}
	reply, err := p.calls.Callback(ctx, c, token, answer)
	return c.Key, reply, err
}
