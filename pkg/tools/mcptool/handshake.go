package mcptool

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	// olderProtocol is the last version whose handshake starts with initialize.
	olderProtocol = "2025-11-25"
	// discoverWait is how long a server that has read server/discover may first stay silent.
	discoverWait = 3 * time.Second
)

var (
	errSilent = errors.New("it did not answer server/discover")
	errEnded  = errors.New("it ended the session")
	errSlow   = errors.New("it did not finish its handshake and list its tools within the start timeout")
)

// handshake is a way to open a session.
type handshake int

const (
	quickDiscover handshake = iota // gives up after discoverWait
	initialize
	patientDiscover
)

// client is an MCP session, with the connection that it runs on.
type client struct {
	*mcp.ClientSession
	connection mcp.Connection
}

// start opens a session. The SDK falls back to initialize when a server refuses server/discover,
// but older servers may exit or hang at it instead, and those need a new connection.
func (m *mount) start() (*client, []listedTool, error) {
	session, listed, first := m.open(m.life, m.remote, m.handshake)
	if first == nil || m.life.Err() != nil {
		return session, listed, first
	}
	if m.handshake != quickDiscover || errors.Is(first, errSlow) { // the next start takes the other way
		if m.handshake == initialize {
			m.handshake = patientDiscover
		} else {
			m.handshake = initialize
		}
		return nil, nil, first
	}
	session, listed, err := m.open(m.life, m.remote, initialize)
	switch {
	case err == nil:
		m.handshake = initialize
	case errors.Is(first, errSilent) && !errors.Is(err, errSlow): // it may be slow, and know only the newer way
		m.handshake = patientDiscover
		return m.open(m.life, m.remote, patientDiscover)
	case !errors.Is(first, errSilent) && m.URL != "": // there the SDK has tried both
		err = first
	}
	return session, listed, err
}

// open connects, shakes hands and lists the tools.
func (m *mount) open(ctx context.Context, through *remote, way handshake) (_ *client, listed []listedTool, err error) {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer time.AfterFunc(m.StartTimeout, func() { giveUp(fmt.Errorf("%w of %v", errSlow, m.StartTimeout)) }).Stop()
	connection, err := m.connect(ctx, through)
	if err != nil {
		return nil, nil, err
	}
	// Parts of the SDK's handshake heed only the connection's end.
	keep := context.AfterFunc(ctx, func() { _ = connection.Close() })
	sdk, options := m.newClient(), new(mcp.ClientSessionOptions)
	switch way {
	case quickDiscover:
		sdk.AddSendingMiddleware(watchDiscover(connection, min(discoverWait, m.StartTimeout/2), giveUp))
	case initialize:
		options.ProtocolVersion = olderProtocol
	case patientDiscover:
	}
	session, err := sdk.Connect(ctx, connected{connection}, options)
	if err == nil {
		listed, err = list(ctx, session)
	}
	inTime := keep()
	if inTime && err == nil {
		return &client{session, connection}, listed, nil
	}
	_ = connection.Close()
	if session != nil {
		_ = session.Close()
	}
	if !inTime {
		return nil, nil, context.Cause(ctx)
	}
	if p, ok := connection.(*process); ok {
		err = cmp.Or(p.failure, err) // which error the SDK saw first is chance
	}
	return nil, nil, err
}

// watchDiscover gives up on a server that is silent for limit after it has read server/discover.
// One that has not read it yet is still starting, perhaps installing itself, and is left alone.
func watchDiscover(connection mcp.Connection, limit time.Duration, giveUp context.CancelCauseFunc) mcp.Middleware {
	const steps = 10
	watch := func(answered <-chan struct{}) {
		for silent := 0; silent < steps; {
			select {
			case <-answered:
				return
			case <-time.After(limit / steps):
			}
			if p, ok := connection.(*process); !ok || !hasUnread(p.serverStdin) {
				silent++
			}
		}
		giveUp(errSilent)
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "server/discover" {
				answered := make(chan struct{})
				defer close(answered)
				go watch(answered)
			}
			return next(ctx, method, request)
		}
	}
}

func (m *mount) connect(ctx context.Context, through *remote) (mcp.Connection, error) {
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if m.URL != "" {
		return m.dial(ctx, through)
	}
	return m.launch(through, m.Session != "" || through != m.remote) // a session has a remote of its own
}

// connected is a transport whose connection is already made.
type connected struct{ connection mcp.Connection }

func (c connected) Connect(context.Context) (mcp.Connection, error) { return c.connection, nil }

func (m *mount) newClient() *mcp.Client {
	return mcp.NewClient(&mcp.Implementation{Name: "toolpool", Version: "1"}, &mcp.ClientOptions{
		// With roots, a server would put our empty list in place of the folders in its command.
		Capabilities: &mcp.ClientCapabilities{},
		// An exchange follows one request, so each round is sent by sendRounds.
		MultiRoundTrip:              &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { m.askRecheck() },
		ProgressNotificationHandler: m.reportProgress,
	})
}
