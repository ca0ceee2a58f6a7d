// Package mcptool makes pool tools of an MCP server's tools, over stdio or streamable HTTP.
//
// Each call carries toolpool/idempotency_key, toolpool/attempt, toolpool/scope and toolpool/meta
// in its _meta. A result's _meta may hold toolpool/artifact, and that of an error result may steer
// retries with toolpool/error: {"kind": "rate_limited", "no_effect": true, "retry_after": 1.5}.
package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// defaultMaxMessage leaves room for the largest result, which servers send twice: as text and as
// structured content.
const defaultMaxMessage = 3 * protocol.DefaultMaxBodyBytes

// Server says how to reach an MCP server, by either Command or URL, and how to offer its tools.
type Server struct {
	// Name stands for the server in errors and logs.
	Name string
	// Prefix goes before each tool's name. If that makes no valid name, the tool gets an alias
	// that ends in a hash of its name.
	Prefix string

	// Command is a program and its words. It runs in Dir, with Env added to a minimal environment.
	Command []string
	Env     map[string]string
	Dir     string
	// KillDescendants ends all that the program started when it ends, or when this process is killed,
	// as is always done for a session's server.
	KillDescendants bool
	// Reloads says that the program exits in order to be started again, so that is done with no backoff.
	Reloads bool

	// URL is a streamable HTTP endpoint. Headers go with each request, and to no other origin.
	URL     string
	Headers map[string]string

	// Session is a key, such as "{{call.thread}}". The calls of one scope for which it comes out equal get
	// a process or connection of their own, on one worker. SessionIdle and MaxSessions are the Idle and Max
	// of a [tools.SessionConfig], whose Kind comes from Name.
	Session     string
	SessionIdle time.Duration
	MaxSessions int

	// ScopeSecrets makes {{secret.NAME}} in Command, Env, URL and Headers a secret of the session's scope, which takes a Session.
	// Each call looks it up anew, but only Headers can change in a session that is open.
	ScopeSecrets bool
	// ListingSecrets, which may be nil, gives the server that only lists the tools the secrets of no scope.
	// For one that is missing it gets the text "unset", or goes without the header.
	ListingSecrets tools.SecretSource
	// MayAskSecrets lets a Command ask for any secret of a running call's scope, as toolpool.secret does in Python.
	MayAskSecrets bool

	// Secrets are hidden wherever an error or the log quotes the server.
	Secrets []string
	// StartTimeout bounds a handshake and the first listing. It defaults to a minute.
	StartTimeout time.Duration
	// MaxMessageBytes bounds one message from the server. It defaults to 48 MiB.
	MaxMessageBytes int
	// TrustHints lets readOnlyHint and idempotentHint set a tool's effect. Without it, a tool has
	// side effects unless an option says otherwise.
	TrustHints bool
	// ReadSettings lays over a spec the settings that a tool lists in its _meta, as toolpool/settings. It is asked only with
	// TrustHints. A server whose settings cannot be applied counts as down, with the reason.
	// Options and ToolOptions come after them, but cannot take an approval away.
	ReadSettings func(settings json.RawMessage, spec *protocol.ToolSpec) error
	// Options apply to every tool, and then ToolOptions to the tool that the server gives that name.
	Options     []tools.Option
	ToolOptions map[string][]tools.Option
	// OnState, if set, is told why the server cannot be used, with Secrets hidden, and nil once it can.
	// Unlike a tool's Ready, it also tells of a server that has never listed a tool.
	OnState func(down error)
	// Log is silent by default. It gets the server's stderr.
	Log zerolog.Logger
}

// Validate reports the first mistake in s. It starts nothing.
func (s Server) Validate() error {
	switch {
	case (len(s.Command) == 0 || s.Command[0] == "") == (s.URL == ""):
		return errors.New("it needs either a command or a url")
	case s.URL == "" && len(s.Headers) > 0:
		return errors.New("headers go with a url: give a command its secrets in env")
	case s.URL != "" && len(s.Env) > 0:
		return errors.New("env goes with a command: give a url its secrets in headers")
	case s.Prefix != "" && protocol.CheckName("prefix", s.Prefix) != nil:
		return protocol.CheckName("prefix", s.Prefix)
	case s.MaxMessageBytes != 0 && s.MaxMessageBytes < 1<<10:
		return errors.New("the limit on a message must be at least 1 KiB")
	case s.StartTimeout < 0:
		return errors.New("the start timeout cannot be negative")
	}
	if err := cmp.Or(s.validateSessions(), s.validateSecrets()); err != nil {
		return err
	}
	for name := range s.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return fmt.Errorf("%.80q cannot be the name of an environment variable", name)
		}
	}
	for name, value := range s.Headers {
		if err := httpcall.CheckHeader(name, value); err != nil {
			return err
		}
	}
	if s.URL == "" {
		return nil
	}
	_, err := httpcall.ParseURL(s.URL)
	return err
}

// Run keeps the server running until ctx ends, and starts it again, with backoff, whenever it is
// lost. Its only error is that of Validate.
//
// It calls offer once the first start has ended, with no tools if that failed, and again whenever
// the tools change. Tools work across restarts. While the server is down they are not ready, and
// fail at once with no effect. So end ctx only after the workers that serve them have drained.
// Sessions outlast restarts and changes of the tools, and end before Run returns.
func (s Server) Run(ctx context.Context, offer func([]*tools.Tool)) error {
	if err := s.Validate(); err != nil {
		return fmt.Errorf("MCP server %s: %w", s.Name, err)
	}
	s.Log = s.Log.With().Str("server", s.Name).Logger()
	s.StartTimeout = cmp.Or(s.StartTimeout, time.Minute)
	s.MaxMessageBytes = cmp.Or(s.MaxMessageBytes, defaultMaxMessage)
	hideSecrets := secrets.Hider(s.Secrets)
	hide := func(text string) string { return callback.Hide(hideSecrets(text)) }
	m := &mount{Server: s, life: ctx, offer: offer, hide: hide, recheck: make(chan struct{}, 1)}
	m.hasSecrets = s.namesSecrets()
	m.remote = m.newRemote()
	defer m.remote.shared.CloseIdleConnections()
	m.sessions = map[sessionLimits]*tools.Sessions[*ownServer]{}
	defer m.closeSessions()
	m.run()
	return nil
}
