package config

import (
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/tools/httptool"
)

func (c *Config) readHTTPTool(e entry) {
	endpoint := httptool.Endpoint{Secrets: e.value.variables(), ScopeSecrets: e.key.file.hasSecrets}
	declared := spec{Name: e.name}
	request := fields{
		"method":  set(&endpoint.Method, text),
		"url":     set(&endpoint.URL, template),
		"headers": set(&endpoint.Headers, mapOf(template)),
		"body":    set(&endpoint.Body, func(n node) json.RawMessage { return appendJSON(nil, n, template) }),
	}
	clean := e.key.file.clean(func() {
		readSettings(e.value, fields{
			"http":             func(n node) { n.readNeeding(request, "url") },
			"max_output_bytes": set(&endpoint.MaxOutputBytes, atLeast(1)),
			"command":          func(n node) { n.fail("a tool has either a command or an http block") },
		}).apply(&declared)
	})
	if clean {
		c.add(e, httptool.New(declared, endpoint))
	}
}
