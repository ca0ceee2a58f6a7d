package config

import (
	"encoding/json"
	"maps"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type spec = protocol.ToolSpec

// settings are what any tool takes, however it is made. They change only what the file names, so
// they can be laid over a tool's own spec, and over each other with slices.Concat.
type settings []func(*spec)

func (s settings) apply(to *spec) {
	for _, change := range s {
		change(to)
	}
}

// readSettings reads a tool's block, in which own are the further keys of that kind of tool.
func readSettings(n node, own fields) settings {
	s := new(settings)
	effect := oneOf(protocol.ReadOnly, protocol.Idempotent, protocol.SideEffects)
	known := fields{
		"description":       setting(s, text, func(t *spec, v string) { t.Description = v }),
		"parameters":        setting(s, schema, func(t *spec, v json.RawMessage) { t.Parameters = v }),
		"output":            setting(s, schema, func(t *spec, v json.RawMessage) { t.Output = v }),
		"effect":            setting(s, effect, func(t *spec, v protocol.Effect) { t.Effect = v }),
		"timeout":           setting(s, period, func(t *spec, v time.Duration) { t.Timeout = v }),
		"deadline":          setting(s, period, func(t *spec, v time.Duration) { t.Deadline = v }),
		"concurrency":       setting(s, atLeast(1), func(t *spec, v int) { t.Concurrency = v }),
		"fleet_concurrency": setting(s, atLeast(1), func(t *spec, v int) { t.FleetConcurrency = v }),
		"rate":              setting(s, rate, func(t *spec, v protocol.Rate) { t.Rate = v }),
		"serial":            setting(s, serialKey, func(t *spec, v string) { t.Serial = v }),
		"scope_concurrency": setting(s, atLeast(1), func(t *spec, v int) { t.ScopeConcurrency = v }),
		"scope_rate":        setting(s, rate, func(t *spec, v protocol.Rate) { t.ScopeRate = v }),
		"retry":             s.readRetry,
		"cache":             setting(s, lifetime, func(t *spec, v time.Duration) { t.Cache = v }),
		"version":           setting(s, text, func(t *spec, v string) { t.Version = v }),
		"invalidates":       setting(s, listOf(toolName), func(t *spec, v []string) { t.Invalidates = v }),
		"on_demand":         setting(s, boolean, func(t *spec, v bool) { t.OnDemand = v }),
		"approval":          setting(s, boolean, func(t *spec, v bool) { t.Approval = v }),
		"callback":          setting(s, boolean, func(t *spec, v bool) { t.Callback = v }),
	}
	if n.has("session") { // only then, so that it is never suggested
		known["session"] = func(n node) {
			n.fail("sessions are for whole MCP servers and for Go tools: to run this tool's calls in turn, use serial")
		}
	}
	maps.Copy(known, own)
	n.read(known)
	return *s
}

func (s *settings) readRetry(n node) {
	n.read(fields{
		"attempts":  setting(s, atLeast(1), func(t *spec, v int) { t.Retry.Attempts = v }),
		"delay":     setting(s, period, func(t *spec, v time.Duration) { t.Retry.Delay = v }),
		"max_delay": setting(s, period, func(t *spec, v time.Duration) { t.Retry.MaxDelay = v }),
		"on":        setting(s, listOf(oneOf(protocol.Kinds()...)), func(t *spec, v []protocol.Kind) { t.Retry.On = v }),
	})
}

// serialKey finds the mistakes that show without a tool's schema, which an MCP server gives only later.
func serialKey(n node) (key string) {
	switch strings.ToLower(n.yaml.Value) {
	case "true", "false", "yes", "no", "on", "off", "null", "~": // each would be one key for all calls
		n.expected(`a key, such as "order {{order}}"`)
		return ""
	}
	if n.file.clean(func() { key = templateSource(n) }) {
		if parsed, _ := (placeholder.Parser{Secrets: n.file.hasSecrets}).Parse(key); parsed.NamesSecret() {
			n.fail("a key is stored with each call, so it cannot hold {{secret.NAME}}: each scope has keys of its own already")
		} else if err := placeholder.CheckKey(key, nil); err != nil {
			n.fail("%v", err)
		}
	}
	return key
}

// setting makes a field that reads its value now, and adds to s the change that stores it.
func setting[T any](s *settings, read func(node) T, store func(*spec, T)) func(node) {
	return func(n node) {
		value := read(n)
		*s = append(*s, func(to *spec) { store(to, value) })
	}
}
