package mcptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	firstWait = 250 * time.Millisecond
	// longestWait is also how long a server must stay up for the waits to start over.
	longestWait = 30 * time.Second
	// listEvery finds changes that a server does not announce, and a server that has hung.
	listEvery = 30 * time.Second
	// olderProtocol is the last version whose handshake starts with initialize.
	olderProtocol = "2025-11-25"
)

// mount is a running Server.
type mount struct {
	Server
	life   context.Context
	hide   func(string) string
	remote *remote
	// recheck asks for the tools to be listed now.
	recheck chan struct{}
	// session is nil while the server is down.
	session atomic.Pointer[mcp.ClientSession]
	// answers counts the calls that the server has answered.
	answers atomic.Int64
	// reporters holds the context of each running call, by its progress token.
	reporters sync.Map

	// These belong to run.
	offer   func([]*tools.Tool)
	offered bool
	listed  []listedTool
	// longestTry is the longest timeout among the tools.
	longestTry time.Duration
	// older is flipped by each failed handshake: some servers hang or exit at the newer one.
	older   bool
	closing sync.WaitGroup
}

func (m *mount) run() {
	defer m.closing.Wait()
	for wait := firstWait; ; wait = min(2*wait, longestWait) {
		up, err := m.serve()
		if m.life.Err() != nil {
			return
		}
		if up > longestWait {
			wait = firstWait
		}
		m.Log.Warn().Str("error", m.hide(protocol.Classify(err).Message)).Stringer("retry_in", wait).Msg("the MCP server is down")
		if !m.offered {
			m.update(nil)
		}
		select {
		case <-time.After(wait):
		case <-m.life.Done():
			return
		}
	}
}

// serve runs one session, and returns how long it was up and why it ended.
func (m *mount) serve() (up time.Duration, err error) {
	session, listed, err := m.start()
	if err != nil {
		return 0, err
	}
	// Close waits for the calls in flight, which the next session need not do.
	defer m.closing.Go(func() { _ = session.Close() })
	ended := make(chan error, 1)
	m.closing.Go(func() { ended <- session.Wait() })
	m.session.Store(session)
	defer m.session.Store(nil)
	m.Log.Info().Int("tools", len(listed)).Msg("the MCP server is up")
	m.update(listed)
	for since := time.Now(); ; {
		select {
		case <-m.life.Done():
			return 0, m.life.Err()
		case err := <-ended:
			return time.Since(since), cmp.Or(err, errors.New("it ended the session"))
		case <-m.recheck:
		case <-time.After(listEvery):
		}
		if err := m.relist(session); err != nil {
			return time.Since(since), err
		}
	}
}

// relist is patient with a server that runs one call at a time, as long as it gets through them.
func (m *mount) relist(session *mcp.ClientSession) error {
	ctx, cancel := context.WithTimeout(m.life, max(m.StartTimeout, m.longestTry))
	defer cancel()
	answers := m.answers.Load()
	listed, err := list(ctx, session)
	switch {
	case err == nil:
		m.update(listed)
	case ctx.Err() == nil:
		return err
	case m.answers.Load() == answers:
		return errors.New("it has stopped answering")
	}
	return nil
}

func (m *mount) start() (session *mcp.ClientSession, listed []listedTool, err error) {
	ctx, cancel := context.WithTimeout(m.life, m.StartTimeout)
	defer cancel()
	connection, err := m.connect(ctx)
	if err != nil {
		return nil, nil, err
	}
	// Parts of the SDK's handshake heed only the connection's end.
	keep := context.AfterFunc(ctx, func() { _ = connection.Close() })
	var options mcp.ClientSessionOptions
	if m.older {
		options.ProtocolVersion = olderProtocol
	}
	if session, err = m.newClient().Connect(ctx, connected{connection}, &options); err == nil {
		listed, err = list(ctx, session)
	}
	if !keep() {
		err = fmt.Errorf("it did not finish its handshake and list its tools within the start timeout of %v", m.StartTimeout)
	}
	if err == nil {
		return session, listed, nil
	}
	m.older = !m.older
	_ = connection.Close()
	if session != nil {
		_ = session.Close()
	}
	if p, ok := connection.(*process); ok {
		err = cmp.Or(p.failure, err) // which error the SDK saw first is chance
	}
	return nil, nil, err
}

func (m *mount) connect(ctx context.Context) (mcp.Connection, error) {
	if m.URL != "" {
		return m.dial(ctx)
	}
	return m.launch()
}

// connected is a transport whose connection is already made.
type connected struct{ connection mcp.Connection }

func (c connected) Connect(context.Context) (mcp.Connection, error) { return c.connection, nil }

func (m *mount) newClient() *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "toolpool", Version: "1"}, &mcp.ClientOptions{
		// With roots, a server would put our empty list in place of the folders in its command.
		Capabilities: &mcp.ClientCapabilities{},
		// Only the worker's gate may send a call again.
		MultiRoundTrip:              &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { m.askRecheck() },
		ProgressNotificationHandler: m.report,
	})
}

func (m *mount) askRecheck() {
	select {
	case m.recheck <- struct{}{}:
	default:
	}
}
