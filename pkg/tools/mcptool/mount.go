package mcptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	firstWait = 250 * time.Millisecond
	// longestWait is also how long a server must stay up for the waits to start over.
	longestWait = 30 * time.Second
	// listEvery finds changes that a server does not announce, and a server that has hung.
	listEvery = 30 * time.Second
)

// mount is a running Server.
type mount struct {
	Server
	life   context.Context
	hide   func(string) string
	remote *remote
	// hasSecrets says that the address differs for each scope.
	hasSecrets bool
	// recheck asks for the tools to be listed now.
	recheck chan struct{}
	// session is nil while the server is down.
	session atomic.Pointer[mcp.ClientSession]
	// down holds the reason for that, or a nil error.
	down atomic.Pointer[error]
	// answers counts the calls that the server has answered.
	answers atomic.Int64
	// reporters holds the context of each running call, by its progress token.
	reporters sync.Map

	// sessions belongs to run. It has more than one entry only after a server has changed its tools' limits.
	sessions          map[sessionLimits]*tools.Sessions[*ownServer]
	sessionHandshakes atomic.Pointer[[]handshake]
	liveSessions      atomic.Int64

	// These belong to run.
	offer   func([]*tools.Tool)
	offered bool
	listed  []listedTool
	// longestTry is the longest timeout among the tools.
	longestTry time.Duration
	// handshake is the one that the next start tries first.
	handshake handshake
	closing   sync.WaitGroup
}

func (m *mount) run() {
	defer m.closing.Wait()
	m.setDown(fmt.Errorf("the MCP server %s is still starting", m.Name))
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		up, err := m.serve()
		if m.life.Err() != nil {
			return
		}
		if m.Reloads && up > 0 {
			m.setDown(fmt.Errorf("the MCP server %s is reloading", m.Name))
			wait = firstWait
			continue
		}
		if up > longestWait {
			wait = firstWait
		}
		reason := m.remote.hide(protocol.Classify(err).Message)
		m.setDown(fmt.Errorf("the MCP server %s is down: %s", m.Name, shorten.Middle(reason, 1000)))
		m.Log.Warn().Str("error", reason).Stringer("retry_in", wait).Msg("the MCP server is down")
		if !m.offered {
			m.offered = true
			m.offer(nil)
		}
		if sleep.For(m.life, wait) != nil {
			return
		}
	}
}

// serve runs one session, and returns how long it was up and why it ended.
func (m *mount) serve() (up time.Duration, err error) {
	missing, err := m.addressListing()
	if err != nil {
		return 0, err
	}
	listing, listed, err := m.start()
	if err != nil && len(missing) > 0 {
		return 0, fmt.Errorf("%w (if it needs a real key to list its tools, set the secret %s for calls with no scope)", err, strings.Join(missing, ", "))
	}
	if err != nil {
		return 0, err
	}
	session := listing.ClientSession
	m.sessionHandshakes.Store(new(m.handshakesAfter(listing)))
	// Close waits for the calls in flight, which the next session need not do.
	defer m.closing.Go(func() { _ = session.Close() })
	ended := make(chan error, 1)
	m.closing.Go(func() { ended <- session.Wait() })
	offer, err := m.prepare(listed)
	if err != nil {
		return 0, err
	}
	m.session.Store(session)
	defer m.session.Store(nil)
	m.setDown(nil)
	m.Log.Info().Int("tools", len(listed)).Msg("the MCP server is up")
	offer()
	for since := time.Now(); ; {
		select {
		case <-m.life.Done():
			return 0, m.life.Err()
		case err := <-ended:
			return time.Since(since), cmp.Or(err, errEnded)
		case <-m.recheck:
		case <-time.After(listEvery):
		}
		if err := m.relist(session); err != nil {
			return time.Since(since), err
		}
	}
}

// relist lists the tools again. A server that runs one call at a time may not answer in time, which
// is an error only if it has answered no call meanwhile.
func (m *mount) relist(session *mcp.ClientSession) error {
	ctx, cancel := context.WithTimeout(m.life, max(m.StartTimeout, m.longestTry))
	defer cancel()
	answers := m.answers.Load()
	listed, err := list(ctx, session)
	switch {
	case err == nil:
		offer, err := m.prepare(listed)
		if err != nil {
			return err
		}
		offer()
	case ctx.Err() == nil:
		return err
	case m.answers.Load() == answers:
		return errors.New("it has stopped answering")
	}
	return nil
}

// setDown records why the server cannot be used, or with nil that it can.
func (m *mount) setDown(reason error) {
	m.down.Store(&reason)
	if m.OnState != nil {
		m.OnState(reason)
	}
}

// ready lets live sessions go on while the server that lists the tools is down.
func (m *mount) ready(inSessions bool) error {
	if inSessions && m.liveSessions.Load() > 0 {
		return nil
	}
	return *m.down.Load()
}

func (m *mount) askRecheck() {
	select {
	case m.recheck <- struct{}{}:
	default:
	}
}
