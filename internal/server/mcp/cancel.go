package mcp

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Older protocols cancel in a request of their own, which may reach another server, and may come after
// the client has hung up. So a call's key follows from the session and the request's id, and any
// server can cancel it. A broadcast also reaches the waiting request, whose call may not be stored yet.

// keyFor is the same on every server, for the request with an id in this session.
func (m *request) keyFor(prefix, id string) protocol.Key {
	mac := hmac.New(sha256.New, []byte(m.session))
	mac.Write([]byte(id))
	return protocol.NewKey(prefix+hex.EncodeToString(mac.Sum(nil)[:16]), 0, 0)
}

func (m *request) callKey(id string) protocol.Key { return m.keyFor("mcp-call-", id) }

// cancelKey is a key that no call has. Any news under it means that the request is cancelled.
func (m *request) cancelKey(id string) protocol.Key { return m.keyFor("mcp-", id) }

// newKey returns the key for this request's call. A request that repeats an id is a new call, under a random key.
func (m *request) newKey(ctx context.Context) (protocol.Key, error) {
	if m.session != "" && m.id != "" {
		if taken, err := m.Pool.Has(ctx, m.opts.Scope, m.callKey(m.id)); !taken {
			return m.callKey(m.id), err
		}
	}
	return protocol.NewKey(protocol.NewID(), 0, 0), nil
}

// cancelRequest acts on notifications/cancelled, even if its sender does not wait for the answer.
func (m *request) cancelRequest(id string) error {
	if m.session == "" || id == "" {
		return nil
	}
	m.Pool.Signal(m.cancelKey(id))
	if err := m.Pool.Cancel(m.Stopped, m.callKey(id)); !errors.Is(err, pool.ErrNotFound) {
		return err
	}
	return nil
}

// listenForCancellation ends this request when its client cancels it.
func (m *request) listenForCancellation() (stop func(), err error) {
	if m.session == "" {
		return func() {}, nil
	}
	return m.Pool.OnSignal(m.cancelKey(m.id), func() {
		m.cancelled.Store(true)
		m.hangUp() // a cancelled request is not to be answered
	})
}

func (m *request) awaitStored(ctx context.Context, key protocol.Key) {
	for ctx.Err() == nil {
		if stored, err := m.Pool.Has(ctx, m.opts.Scope, key); stored || err != nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
}

// cancelIfAsked is for a request that has ended before its stored call. It cancels the call if the
// client meant that. Under newer protocols, hanging up is how a client cancels.
func (m *request) cancelIfAsked(ctx context.Context, key protocol.Key) {
	asked := m.newer || m.cancelled.Load()
	if !asked || m.Stopped.Err() != nil { // a shutdown ends requests too, and cancels nothing
		return
	}
	if err := m.Pool.Cancel(ctx, key); err != nil && ctx.Err() == nil {
		m.Log.Warn().Err(err).Str("key", string(key)).Msg("an MCP client cancelled this call, but it may go on")
	}
}
