package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/session"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// SessionConfig says which calls share a session, and for how long. Kind and Key are required.
type SessionConfig struct {
	// Kind names the sessions, such as "browser". Every worker with these tools must use the same.
	Kind string
	// Key is a text with placeholders, such as "{{call.thread}}". The calls of one scope for which it
	// comes out equal share a session: they run on one worker, one at a time, in order.
	Key string
	// Idle is how long a session lasts without a call. It defaults to 10 minutes.
	Idle time.Duration
	// Max bounds the sessions on each worker. Further ones wait. It defaults to 8.
	Max int
}

// Session is a session that is being opened.
type Session struct {
	Scope, Name string
	// Lost ends the session, for when its state fails by itself. Its next call is told why. It may be called at any time.
	Lost func(why string)
}

// Sessions keeps a state of type S for each session of one kind. It is safe for concurrent use.
type Sessions[S any] struct {
	config SessionConfig
	host   *session.Host
}

// sessionHandle lets a worker reach a tool's sessions.
type sessionHandle = session.Handle

// NewSessions returns sessions whose state open makes, within the first call that asks for it. The context
// of open ends with that try, so the state must not depend on it. end, which may be nil, frees a state.
func NewSessions[S any](config SessionConfig, open func(context.Context, Session) (S, error), end func(S)) *Sessions[S] {
	config.Idle, config.Max = cmp.Or(config.Idle, 10*time.Minute), cmp.Or(config.Max, 8)
	return &Sessions[S]{config: config, host: &session.Host{
		ID: "host-" + protocol.NewID(), Kind: config.Kind, Idle: config.Idle, Max: config.Max,
		Open: func(ctx context.Context, s *session.Session) (any, error) {
			scope, name := s.Names()
			lost := func(why string) { s.Lose(s.Secrets.Known().Diagnostic(why)) }
			return open(ctx, Session{Scope: scope, Name: name, Lost: lost})
		},
		Close: func(state any) {
			if end != nil {
				typed, _ := state.(S) // a nil interface is not of its type
				end(typed)
			}
		},
	}}
}

// Option has a tool run in these sessions. Any number of tools may.
func (s *Sessions[S]) Option() Option {
	return func(d *definition) {
		spec := &d.declared
		spec.Session, spec.SessionKind, spec.SessionIdle, spec.MaxSessions = s.config.Key, s.config.Kind, s.config.Idle, s.config.Max
		d.sessionHandle = s.host.Handle()
	}
}

// State returns the state of the session that ctx's call is in. A tool should return its error as it is.
func (s *Sessions[S]) State(ctx context.Context) (state S, _ error) {
	entered := s.host.From(ctx)
	if entered == nil {
		return state, errors.New("this call is in no session of kind " + s.config.Kind + ": give its tool the sessions' Option")
	}
	opened, err := entered.State(ctx)
	state, _ = opened.(S)
	return state, err
}

// Close ends every session, and returns once their states are freed. A worker does that as it stops,
// so this is for tools that were run without one.
func (s *Sessions[S]) Close() { s.host.EndAll("its sessions were closed") }

func (t *Tool) checkSessions() error {
	host := session.HostOf(t)
	switch {
	case host == nil && t.spec.Session == "":
		return nil
	case host == nil:
		return errors.New("it needs the Option of a Sessions")
	case t.spec.Serial != "":
		return errors.New("a session's calls already run in order: drop serial")
	case t.spec.Cache > 0:
		return errors.New("a result that depends on a session's state cannot be cached: drop the cache")
	case host.Idle < 0, host.Max < 0, host.Max > protocol.MostSessions:
		return errors.New("the idle time must be positive, and max_sessions from 1 to 1,000")
	}
	return cmp.Or(protocol.CheckName("kind", host.Kind), placeholder.CheckKey(t.spec.Session, t.spec.Parameters))
}

// enterSession has the try hide the secrets that its session was given. A worker has entered that session already,
// but a tool may be run with none, as in its unit tests or an agent's own process.
func (t *Tool) enterSession(ctx context.Context, raw json.RawMessage) (_ context.Context, leave func(error), _ error) {
	host := session.HostOf(t)
	if host == nil {
		return ctx, func(error) {}, nil
	}
	if entered := host.From(ctx); entered != nil {
		secrets.From(ctx).Share(&entered.Secrets)
		return ctx, func(error) {}, nil
	}
	call := CallFrom(ctx).Call
	name, err := placeholder.Key(t.spec.Session, call, raw)
	if err != nil {
		return nil, nil, err
	}
	entered, leave, err := host.EnterByName(ctx, call.Scope, name)
	if err != nil {
		return nil, nil, err
	}
	secrets.From(ctx).Share(&entered.Secrets)
	return session.With(ctx, entered), leave, nil
}
