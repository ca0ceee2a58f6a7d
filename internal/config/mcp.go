package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

var notInPrefix = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

func (c *Config) readServers(n node) {
	for _, e := range n.entries() {
		if !isDisabled(e.value) {
			c.readServer(e)
		}
	}
}

// isDisabled is asked first, as a disabled server's variables need not be set.
func isDisabled(n node) bool {
	return (n.has("disabled") || n.has("enabled")) && slices.ContainsFunc(n.entries(), func(e entry) bool {
		return e.name == "disabled" && boolean(e.value) || e.name == "enabled" && !boolean(e.value)
	})
}

func (c *Config) readServer(e entry) {
	server := mcptool.Server{
		Name: e.name, Prefix: notInPrefix.ReplaceAllString(e.name, "_") + "_", Dir: e.key.file.dir, Secrets: e.value.variables(),
		ScopeSecrets: e.key.file.hasSecrets,
	}
	shared, perTool, ok := c.readServerKeys(e, &server)
	if !ok {
		return
	}
	if slices.ContainsFunc(c.Servers, func(other mcptool.Server) bool { return other.Name == e.name }) {
		e.key.fail("another server has this name")
		return
	}
	server.MayAskSecrets = servesPython(server.Command)
	server.TrustHints = server.TrustHints || servesPython(server.Command)
	server.Options = []tools.Option{tools.Configure(shared.apply), tools.Configure(cacheIfReadOnly)}
	server.ToolOptions = map[string][]tools.Option{}
	for _, tool := range perTool {
		own := readToolOfServer(tool, shared, server.TrustHints)
		// The shared settings come again, as the tool's own effect may bring back the cache.
		server.ToolOptions[tool.name] = []tools.Option{tools.Configure(slices.Concat(shared, own).apply), tools.Configure(cacheIfReadOnly)}
	}
	err := server.Validate()
	if err == nil {
		err = slices.Concat(shared, settings{cacheIfReadOnly}).check(false)
	}
	if err != nil {
		e.key.fail("%v", err)
		return
	}
	c.Servers = append(c.Servers, server)
}

// readServerKeys fills in server, and returns the settings for all its tools and the blocks for single ones.
func (c *Config) readServerKeys(e entry, server *mcptool.Server) (shared settings, perTool []entry, ok bool) {
	var (
		args   []string
		pasted pastedServer
	)
	forOneTool := refuse("set this for one tool, under tools")
	known := fields{
		"command":           set(&server.Command, serverCommand),
		"args":              set(&args, serverWords),
		"env":               set(&server.Env, mapOf(serverText)),
		"cwd":               set(&server.Dir, serverPath),
		"headers":           set(&server.Headers, mapOf(serverText)),
		"prefix":            set(&server.Prefix, prefix),
		"start_timeout":     set(&server.StartTimeout, period),
		"max_message_bytes": set(&server.MaxMessageBytes, atLeast(1<<10)),
		"trust_hints":       set(&server.TrustHints, boolean),
		"session":           set(&server.Session, serialKey),
		"session_idle":      set(&server.SessionIdle, period),
		"max_sessions":      set(&server.MaxSessions, atLeast(1)),
		"tools":             set(&perTool, toolsOfServer),
		"parameters":        forOneTool, "output": forOneTool,
	}
	maps.Copy(known, pasted.fields())
	ok = e.key.file.clean(func() {
		shared = append(readSettings(e.value, known), pasted.settings...)
		c.Deny = append(c.Deny, pasted.denied(server.Prefix)...)
	})
	if ok && len(args) > 0 && len(server.Command) == 0 {
		e.key.fail("args go with a command, and it has none")
		return nil, nil, false
	}
	server.Command = append(server.Command, args...)
	pasted.addTo(server)
	return shared, perTool, ok
}

// cacheIfReadOnly lets a server have one cache setting, for those of its tools that can use it.
func cacheIfReadOnly(s *spec) {
	if s.Effect != protocol.ReadOnly {
		s.Cache = 0
	}
}

// readToolOfServer finds now what would otherwise keep the tool out once its server lists it.
func readToolOfServer(e entry, shared settings, trustHints bool) (own settings) {
	if e.key.file.clean(func() { own = readSettings(e.value, nil) }) {
		if err := slices.Concat(shared, settings{func(s *spec) { s.Cache = 0 }}, own).check(trustHints); err != nil {
			e.key.fail("%v", err)
		}
	}
	return own
}

// check tries the settings on a tool that is not known yet.
func (s settings) check(mayBeReadOnly bool) error {
	trial := spec{Name: "t", Description: "t"}
	if mayBeReadOnly {
		trial.Effect = protocol.ReadOnly
	}
	s.apply(&trial)
	return withoutToolName(trial.Validate(), trial.Name)
}

// serverCommand takes a path with a space in it, as clients do.
func serverCommand(n node) []string {
	if words := strings.Fields(n.yaml.Value); len(words) > 1 && !strings.ContainsAny(words[0], `/\`) {
		n.fail("no shell splits a command, so give the program alone, and its words in args")
	}
	return serverWords(n)
}

func prefix(n node) string {
	return scalar(n, `up to 32 letters, digits, _ or -, or "" for none`, func(text string) (string, bool) {
		return text, len(text) <= 32 && !notInPrefix.MatchString(text)
	})
}
