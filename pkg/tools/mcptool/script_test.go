package mcptool_test

import (
	"context"
	"encoding/json"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

// writeAndRead is a tool with side effects, and one without.
const writeAndRead = `[{"name":"write"},{"name":"read","annotations":{"readOnlyHint":true}}]`

// patience ends a wait that only a fault would make long.
const patience = 20 * time.Second

func scriptOnStdio(t *testing.T, script mcptest.Script) *mounted {
	server := overStdio(script.Mode())
	server.TrustHints, server.StartTimeout = true, patience
	return mount(t, server)
}

func scriptOnHTTP(t *testing.T, script mcptest.Script) *mounted {
	endpoint := httptest.NewServer(script)
	t.Cleanup(endpoint.Close)
	return mount(t, mcptool.Server{URL: endpoint.URL, TrustHints: true})
}

// given returns the arguments that reached a script.
func (m *mounted) given(name, args string) string {
	m.Helper()
	return gjson.Get(m.call(name, args).Content, "arguments").Raw
}

// try returns a try's result, with an error's message as its content.
func (m *mounted) try(name string, args map[string]any) (string, protocol.Error) {
	m.Helper()
	ctx, cancel := context.WithTimeout(m.Context(), patience)
	defer cancel()
	if m.tools[name] == nil {
		m.Fatalf("there is no tool %s: %s", name, <-m.log)
	}
	result, err := m.tools[name].Invoke(ctx, args)
	if ctx.Err() != nil {
		m.Fatalf("the try with %v lasted until its timeout", args)
	}
	if err != nil {
		return err.Error(), *protocol.Classify(err)
	}
	return result.Content, protocol.Error{}
}

func result(value string) string { return `{"jsonrpc":"2.0","id":$ID,"result":` + value + `}` }

func rpcError(code int, message string) string {
	text, _ := json.Marshal(map[string]any{"code": code, "message": message})
	return `{"jsonrpc":"2.0","id":$ID,"error":` + string(text) + `}`
}
