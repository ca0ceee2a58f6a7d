package api

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Older protocols cancel in a request of their own, which may reach another gateway, and may come after
// the client has hung up. So a call's key follows from the session and the request's id, and any
// gateway can cancel it. A broadcast also reaches the waiting request, whose call may not be stored yet.

func (m *mcpRequest) keyOf(id string) protocol.Key {
	return protocol.NewKey("mcp-call-"+sign(m.session, id), 0, 0)
}

// broadcastOf is a key that no call has. Any news under it means that the request is cancelled.
func (m *mcpRequest) broadcastOf(id string) protocol.Key {
	return protocol.NewKey("mcp-"+sign(m.session, id), 0, 0)
}

// newKey returns the key for this request's call. A request that repeats an id is a new call, under a random key.
func (m *mcpRequest) newKey(ctx context.Context) (protocol.Key, error) {
	if m.session != "" && m.id != "" {
		switch _, err := m.store.Calls.Get(ctx, m.keyOf(m.id)); {
		case errors.Is(err, store.ErrNotFound):
			return m.keyOf(m.id), nil
		case err != nil:
			return "", err
		}
	}
	return protocol.NewKey(protocol.NewID(), 0, 0), nil
}

// cancelRequest acts on notifications/cancelled, even if its sender does not wait for the answer.
func (m *mcpRequest) cancelRequest(id string) error {
	if m.session == "" || id == "" {
		return nil
	}
	m.store.Live.Report(&store.Call{Call: protocol.Call{Key: m.broadcastOf(id)}}, protocol.Progress{Message: "cancelled"})
	if _, err := m.pool.Cancel(m.stopped, m.keyOf(id)); !errors.Is(err, pool.ErrNotFound) {
		return err
	}
	return nil
}

// listenForCancellation ends this request when its client cancels it.
func (m *mcpRequest) listenForCancellation() (stop func(), err error) {
	if m.session == "" {
		return func() {}, nil
	}
	return m.store.Live.Watch(store.Watch{Key: m.broadcastOf(m.id)}, func(protocol.Key, *store.News) {
		m.cancelled.Store(true)
		m.hangUp() // a cancelled request is not to be answered
	})
}

// leaveCall is for a request that has ended before its call. It waits until the call is stored, and
// cancels it if the client meant that. Under newer protocols, hanging up is how a client cancels.
func (m *mcpRequest) leaveCall(ctx context.Context, key protocol.Key) {
	for ctx.Err() == nil {
		if _, err := m.store.Calls.Get(ctx, key); !errors.Is(err, store.ErrNotFound) {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	wanted := !m.newer && !m.cancelled.Load()
	if wanted || m.stopped.Err() != nil { // a shutdown ends requests too, and cancels nothing
		return
	}
	if _, err := m.pool.Cancel(ctx, key); err != nil && ctx.Err() == nil {
		m.config.Log.Warn().Err(err).Str("key", string(key)).Msg("an MCP client cancelled this call, but it may go on")
	}
}
