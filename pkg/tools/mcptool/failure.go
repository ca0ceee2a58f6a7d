package mcptool

import (
	"cmp"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// SDKs and proxies make up errors for a call that they gave up on, or whose result they refused.
// The tool may have done its work by then, so these must not be taken for the tool's own failure.
var (
	timedOut  = regexp.MustCompile(`(?i)request timed out|timed out while waiting|deadline exceeded|MCP error -32001`)
	brokeOff  = regexp.MustCompile(`(?i)connection (was )?(closed|lost|reset)|(request|context) (was )?cancell?ed|shutting down|session terminated|MCP error -32000`)
	badResult = regexp.MustCompile(`(?i)output validation|validating tool output|invalid structured content|invalid tools/call result|has an output schema but`)
)

// The codes that SDKs give such errors. JSON-RPC itself leaves them open.
var (
	timedOutCodes = []int64{-32001, 408}
	brokeOffCodes = []int64{-32000, -32003, -32004, -32800}
)

func kindOfText(text string) protocol.Kind {
	switch {
	case timedOut.MatchString(text):
		return protocol.KindTimeout
	case brokeOff.MatchString(text):
		return protocol.KindUnavailable
	case badResult.MatchString(text):
		return protocol.KindBadOutput
	}
	return protocol.KindFailed
}

// rpcFailure classifies the JSON-RPC error that a server answered with.
func rpcFailure(err error, repeatable bool) *protocol.Error {
	e := protocol.Errorf(kindOfText(err.Error()), "%w", err)
	wire, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok {
		return e
	}
	if data := unlessNull(wire.Data); len(data) > 0 && string(data) != `""` {
		e.Message += ": " + string(data)
	}
	switch {
	case e.Kind != protocol.KindFailed:
	case slices.Contains(timedOutCodes, wire.Code):
		e.Kind = protocol.KindTimeout
	case slices.Contains(brokeOffCodes, wire.Code):
		e.Kind = protocol.KindUnavailable
	case wire.Code == jsonrpc.CodeInvalidParams && repeatable:
		// SDKs also give this code to errors from a tool's body, and invalid_args invites another call.
		e.Kind = protocol.KindInvalidArgs
	}
	return e
}

// interruptedKind is the kind of a call that the tool did not end itself, and that another try would not help.
// The worker makes outcome_unknown of a side effect that is unavailable.
func interruptedKind(repeatable bool) protocol.Kind {
	if repeatable {
		return protocol.KindFailed
	}
	return protocol.KindUnavailable
}

// isReply tells what was meant as a JSON-RPC response, even in broken JSON, from a line of a log.
func isReply(data []byte) bool {
	fields := gjson.ParseBytes(data).Map()
	has := func(name string) bool { return fields[name].Exists() }
	return !has("method") && (has("result") || has("error")) && (has("jsonrpc") || has("id") && len(fields) == 2)
}

// unusableReply is the error for a reply that is not a valid response to its request.
func unusableReply(reply []byte, repeatable bool) *protocol.Error {
	kind := protocol.KindBadOutput
	if gjson.GetBytes(reply, "error").Type != gjson.Null {
		kind = interruptedKind(repeatable)
	}
	return protocol.Errorf(kind, "the server's reply cannot be used: %s", strings.TrimSpace(string(reply)))
}

// readError classifies an error result by its toolpool/error. If that is absent or malformed, the text decides.
func readError(text string, advice json.RawMessage) *protocol.Error {
	e := &protocol.Error{Kind: kindOfText(text), Message: cmp.Or(strings.TrimSpace(text), "the server gave no reason")}
	var said struct {
		Kind       protocol.Kind `json:"kind"`
		NoEffect   bool          `json:"no_effect"`
		RetryAfter float64       `json:"retry_after"`
		Detail     string        `json:"detail"`
	}
	if json.Unmarshal(advice, &said) != nil {
		return e
	}
	if slices.Contains(protocol.Kinds(), said.Kind) {
		e.Kind = said.Kind
	}
	e.Detail = said.Detail
	const year = 365 * 24 * 60 * 60 // it outlasts any deadline, and cannot overflow
	e.NoEffect, e.RetryAfter = said.NoEffect, time.Duration(min(max(said.RetryAfter, 0), year)*float64(time.Second))
	return e
}
