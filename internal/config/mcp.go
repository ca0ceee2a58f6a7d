package config

import (
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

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
	return n.has("disabled") && slices.ContainsFunc(n.entries(), func(e entry) bool { return e.name == "disabled" && boolean(e.value) })
}

func (c *Config) readServer(e entry) {
	server := mcptool.Server{
		Name: e.name, Prefix: notInPrefix.ReplaceAllString(e.name, "_") + "_", Dir: e.key.file.dir, Secrets: e.value.variables(),
	}
	var (
		shared  settings
		args    []string
		perTool []entry
	)
	forClients := func(node) {}
	forOneTool := func(n node) { n.fail("set this for one tool, under tools") }
	clean := e.key.file.clean(func() {
		shared = readSettings(e.value, fields{
			"command":           set(&server.Command, serverCommand),
			"args":              set(&args, listOf(text)),
			"env":               set(&server.Env, mapOf(text)),
			"cwd":               set(&server.Dir, localPath),
			"url":               set(&server.URL, text),
			"headers":           set(&server.Headers, mapOf(text)),
			"prefix":            set(&server.Prefix, prefix),
			"start_timeout":     set(&server.StartTimeout, period),
			"max_message_bytes": set(&server.MaxMessageBytes, atLeast(1<<10)),
			"trust_hints":       set(&server.TrustHints, boolean),
			"tools":             set(&perTool, node.entries),
			"type":              transport, "transport": transport,
			"parameters": forOneTool, "output": forOneTool,
			"disabled": forClients, "description": forClients, "autoApprove": forClients, "alwaysAllow": forClients,
		})
	})
	if !clean {
		return
	}
	if len(args) > 0 && len(server.Command) == 0 {
		e.key.fail("args go with a command, and it has none")
		return
	}
	server.Command = append(server.Command, args...)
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
	return listOf(text)(n)
}

func prefix(n node) string {
	return scalar(n, `up to 32 letters, digits, _ or -, or "" for none`, func(text string) (string, bool) {
		return text, len(text) <= 32 && !notInPrefix.MatchString(text)
	})
}

// transport checks a key that clients write. What counts is whether there is a command or a url.
func transport(n node) {
	if n.yaml.Kind == yaml.ScalarNode && strings.EqualFold(n.yaml.Value, "sse") {
		n.fail("the older SSE transport is not supported: give the server's streamable HTTP url, which often ends in /mcp")
		return
	}
	oneOf("stdio", "http", "streamable-http", "streamable_http", "streamablehttp")(n)
}
