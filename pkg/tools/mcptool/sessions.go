package mcptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

var errCutShort = errors.New("a call in it was cut short, and may not have stopped")

// ownServer is the process or connection of one of the pool's sessions. It is never started again.
type ownServer struct {
	*client
	remote *remote
	// lose ends the pool's session.
	lose     func(cause error)
	watching sync.WaitGroup
}

func (s Server) validateSessions() error {
	switch {
	case s.Session == "" && (s.SessionIdle != 0 || s.MaxSessions != 0):
		return errors.New(`session_idle and max_sessions go with a session, such as "{{call.thread}}"`)
	case s.Session == "":
		return nil
	case s.SessionIdle < 0:
		return errors.New("session_idle cannot be negative")
	case s.MaxSessions < 0, s.MaxSessions > protocol.MostSessions:
		return fmt.Errorf("max_sessions must be from 1 to %d", protocol.MostSessions)
	}
	if err := placeholder.CheckKey(s.Session, nil); err != nil {
		return fmt.Errorf("session: %w", err)
	}
	err := checkSessionOptions(s.Options)
	for _, own := range s.ToolOptions {
		err = cmp.Or(err, checkSessionOptions(slices.Concat(s.Options, own)))
	}
	return err
}

// checkSessionOptions finds now what would keep tools out once the server lists them.
func checkSessionOptions(options []tools.Option) error {
	switch spec := tools.Raw(protocol.ToolSpec{Effect: protocol.ReadOnly}, nil, options...).Spec(); {
	case spec.Cache > 0:
		return errors.New("a result that depends on a session's state cannot be cached: drop the cache")
	case spec.Serial != "":
		return errors.New("a session's calls already run in order: drop serial")
	}
	return nil
}

type sessionLimits struct {
	idle time.Duration
	max  int
}

// sessionsFor returns the sessions that a tool runs in, and the options that put it there, or nil if it runs in none.
// The server's key and limits come before those of the tool's own settings.
func (m *mount) sessionsFor(own protocol.ToolSpec) (*tools.Sessions[*ownServer], []tools.Option) {
	key := cmp.Or(m.Session, own.Session)
	if key == "" {
		return nil, nil
	}
	limits := sessionLimits{m.SessionIdle, m.MaxSessions}
	if m.Session == "" {
		limits = sessionLimits{own.SessionIdle, own.MaxSessions}
	}
	sessions := m.sessions[limits]
	if sessions == nil {
		config := tools.SessionConfig{Kind: alias("", m.Name), Key: key, Idle: limits.idle, Max: limits.max}
		sessions = tools.NewSessions(config, m.openSession, m.endSession)
		m.sessions[limits] = sessions
	}
	return sessions, []tools.Option{sessions.Option(), tools.Configure(func(s *protocol.ToolSpec) { s.Session = key })}
}

func (m *mount) closeSessions() {
	for _, sessions := range m.sessions {
		sessions.Close()
	}
}

func (m *mount) openSession(ctx context.Context, session tools.Session) (*ownServer, error) {
	address, err := m.addressForCall(ctx)
	if err != nil {
		return nil, err
	}
	through := m.newRemote()
	through.address.Store(address)
	secrets.From(ctx).Share(&through.given)
	own := &ownServer{remote: through, lose: func(cause error) {
		session.Lost(fmt.Sprintf("its session with the MCP server %s broke off (%.1000s)", m.Name, through.hide(cause.Error())))
	}}
	// The connection must not keep the values of the call that opens it.
	opening, cancel := context.WithCancel(m.life)
	defer cancel()
	defer context.AfterFunc(ctx, cancel)()
	for _, way := range *m.sessionHandshakes.Load() {
		if own.client, _, err = m.open(opening, own.remote, way); err == nil {
			m.liveSessions.Add(1)
			own.watching.Go(func() { own.lose(cmp.Or(own.Wait(), errEnded)) })
			return own, nil
		}
	}
	own.remote.shared.CloseIdleConnections()
	reason := through.hide(protocol.Classify(err).Message)
	return nil, tools.NoEffect(fmt.Errorf("cannot start a session of the MCP server %s: %.1000s", m.Name, reason))
}

func (m *mount) endSession(own *ownServer) {
	m.liveSessions.Add(-1)
	_ = own.connection.Close() // first, as the SDK would wait for a call in flight
	_ = own.Close()
	own.watching.Wait()
	own.remote.shared.CloseIdleConnections()
}

// handshakesAfter returns the ways in which a session tries to connect, given the one that has worked.
func (m *mount) handshakesAfter(listing *client) []handshake {
	switch {
	case m.handshake == initialize, listing.ID() != "":
		return []handshake{initialize}
	case m.URL != "": // a server that knows both ways keeps an MCP session only for the older
		return []handshake{initialize, patientDiscover}
	}
	return []handshake{patientDiscover}
}

// callInSession makes one try on the server of the call's session.
func (m *mount) callInSession(ctx context.Context, tool target, try func(*mcp.ClientSession) (protocol.Result, error)) (protocol.Result, error) {
	own, err := tool.sessions.State(ctx)
	if err != nil {
		return protocol.Result{}, err
	}
	secrets.From(ctx).Share(&own.remote.given)
	if m.hasSecrets { // a secret may have changed since the session opened, or been taken away
		address, err := m.addressForCall(ctx)
		if err != nil {
			return protocol.Result{}, err
		}
		own.remote.address.Store(address)
	}
	result, err := try(own.ClientSession)
	if err == nil {
		return result, nil
	}
	// The watcher may be late, and the next call must find the session lost.
	if errors.Is(err, errSessionUnknown) {
		own.lose(errSessionUnknown)
	} else if p, ok := own.connection.(*process); ok && p.ending.Load() != nil {
		own.lose(*p.ending.Load())
	} else if ctx.Err() != nil && tool.effect != protocol.ReadOnly && !protocol.Classify(err).NoEffect {
		own.lose(errCutShort) // a server never says that it has stopped, so the call could change the state under later ones
	}
	if protocol.Classify(err).NoEffect {
		_, lost := tool.sessions.State(ctx)
		err = cmp.Or(lost, err)
	}
	return protocol.Result{}, err
}
