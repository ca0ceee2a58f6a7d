package mcptool

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// newTool makes a pool's tool of one that the server lists.
func (m *mount) newTool(t listedTool) (*tools.Tool, error) {
	switch {
	case t.Name == "":
		return nil, errors.New("it has no name")
	case t.Execution.TaskSupport == "required":
		return nil, errors.New("it runs only as an MCP task")
	}
	headers := headerPaths{}
	if m.URL != "" {
		if err := headers.collect(gjson.ParseBytes(t.InputSchema), ""); err != nil {
			return nil, err
		}
	}
	spec := protocol.ToolSpec{
		Name:        alias(m.Prefix, t.Name),
		Description: cmp.Or(strings.TrimSpace(t.Description), strings.TrimSpace(t.Title), t.Name),
		Parameters:  m.repair(t.Name, "inputSchema", t.InputSchema),
		Output:      m.repair(t.Name, "outputSchema", t.OutputSchema),
	}
	switch {
	case m.TrustHints && t.Annotations.ReadOnly:
		spec.Effect = protocol.ReadOnly
	case m.TrustHints && t.Annotations.Idempotent:
		spec.Effect = protocol.Idempotent
	}
	listedParameters := spec.Parameters
	if err := m.applySettings(t.Meta, &spec); err != nil {
		return nil, err
	}
	// A server's defaults say what it does without an argument, which may differ from being sent
	// that value. Those in a schema from the user are there to be sent.
	skipServerDefaults := tools.Configure(func(s *protocol.ToolSpec) { s.NoDefaults = bytes.Equal(s.Parameters, listedParameters) })
	sessions, sessionOptions := m.sessionsFor(spec)
	ready := func() error { return m.ready(sessions != nil) }
	options := slices.Concat([]tools.Option{tools.ReadyWhen(ready)}, m.Options, m.ToolOptions[t.Name], []tools.Option{skipServerDefaults})
	options = append(options, sessionOptions...)
	if spec.Approval {
		options = append(options, tools.Configure(m.keepApproval(t.Name)))
	}
	var tool *tools.Tool
	tool = tools.Raw(spec, func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		spec := tool.Spec()
		return m.call(ctx, target{
			name: t.Name, effect: spec.Effect, approval: spec.Approval, meta: t.Meta, sessions: sessions, headers: headers.of(args),
		}, args)
	}, options...)
	return tool, tool.Err()
}

// repair returns a schema without its invalid keywords. The server still checks what they meant.
// An output schema that is beyond repair is dropped, and an input schema is left to fail its tool.
func (m *mount) repair(tool, field string, schema json.RawMessage) json.RawMessage {
	if len(unlessNull(schema)) == 0 {
		return nil
	}
	repaired, dropped, err := args.Repair(schema)
	if err != nil && field == "inputSchema" {
		return schema
	}
	if err != nil || len(dropped) > 0 {
		m.Log.Warn().Str("tool", tool).Str("schema", field).Strs("faults", dropped).Err(err).Msg("ignoring what is invalid in an MCP tool's schema")
	}
	if field == "outputSchema" && !gjson.ParseBytes(schema).IsObject() {
		return nil
	}
	return repaired
}

var notInName = regexp.MustCompile(`[^A-Za-z0-9_-]+`)

// alias depends on no other tool, so it is the same on every worker and after every change.
func alias(prefix, name string) string {
	if protocol.CheckName("name", prefix+name) == nil {
		return prefix + name
	}
	hash := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.55s_%x", prefix+notInName.ReplaceAllString(name, "_"), hash[:4])
}
