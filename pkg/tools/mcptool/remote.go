package mcptool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// remote carries the SDK's HTTP requests. It ends a failed exchange itself, since the SDK
// would end the whole session over it, with every call in flight.
type remote struct {
	// shared reuses connections. A side effect gets one of its own.
	shared, single *http.Transport
	mount          *mount
	// address and given belong to the connection, be it over HTTP or stdio. given holds the secrets that the server has had.
	address atomic.Pointer[address]
	given   secrets.Memory
}

var errSessionUnknown = errors.New("the MCP server has lost the session")

func (m *mount) newRemote() *remote {
	return &remote{shared: httpcall.NewTransport(true), single: httpcall.NewTransport(false), mount: m}
}

func (m *mount) dial(ctx context.Context, through *remote) (mcp.Connection, error) {
	client := &http.Client{Transport: through, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.Method == via[0].Method && httpcall.StaysAtOrigin(next, via) {
			return nil
		}
		return protocol.Errorf(protocol.KindFailed, "this redirect is not followed: give the server's final URL")
	}}
	// The SDK's limit is higher than ours, so that ours is reached first.
	transport := &mcp.StreamableClientTransport{Endpoint: through.address.Load().url, HTTPClient: client, MaxEventSize: 2 * m.MaxMessageBytes}
	return transport.Connect(ctx)
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, transport := request.Context(), r.shared
	x := exchangeOf(ctx)
	if x != nil {
		x.learnID(request)
		ctx = httpcall.Watch(ctx, &x.sent)
		if !x.repeatable {
			transport = r.single
		}
	}
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", httpcall.UserAgent)
	if x != nil && request.Header.Get("Mcp-Method") != "" { // the protocol is one that has such headers
		maps.DeleteFunc(request.Header, func(name string, _ []string) bool { return strings.HasPrefix(name, paramHeader) })
		for name, value := range x.headers {
			request.Header.Set(name, value)
		}
	}
	for name, value := range r.address.Load().headers {
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if x == nil {
		return response, err
	}
	if err == nil {
		err = r.inspect(x, response)
	}
	if err == nil {
		return response, nil
	}
	refusal, ok := errors.AsType[*protocol.Error](err)
	if request.Method != http.MethodPost { // it resumes the stream of a request that was taken
		refusal = protocol.Errorf(protocol.KindUnavailable, "the answer broke off, and cannot be resumed: %v", err)
	} else if !ok {
		refusal = httpcall.Unanswered(err, x.sent.Load())
	}
	x.abort(refusal)
	return nil, err
}

// inspect lets x see its response before the SDK does. With an error, it has closed the body.
func (r *remote) inspect(x *exchange, response *http.Response) error {
	status := response.StatusCode
	switch {
	case httpcall.AsksToResend(status):
		return nil
	case status/100 == 2 && httpcall.MediaType(response, nil) == "text/event-stream":
		response.Body = &eventTap{
			Closer: response.Body, ctx: response.Request.Context(), body: bufio.NewReader(response.Body), exchange: x, limit: r.mount.MaxMessageBytes,
			takeProgress: r.mount.takeProgress,
		}
		return nil
	}
	body, err := httpcall.ReadBody(response, r.mount.MaxMessageBytes)
	response.Body.Close()
	if err != nil {
		return err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	if lostSession(response, body) {
		return tools.NoEffect(protocol.Errorf(protocol.KindUnavailable, "%w", errSessionUnknown))
	}
	// A status that calls for another try says more than the JSON-RPC error beside it.
	answered := status < 500 && status != http.StatusTooManyRequests && x.observe(body)
	switch {
	case status/100 != 2:
		refusal := httpcall.Refusal(response, r.hide)
		if refusal.Kind == protocol.KindInvalidArgs && !x.repeatable { // it may have come from the tool's body
			refusal.Kind = protocol.KindFailed
		}
		return refusal
	case !answered:
		return unusableReply(body, x.repeatable)
	}
	if short := x.standIn(); short != nil {
		response.Body = io.NopCloser(bytes.NewReader(short))
	}
	return nil
}

var aboutSession = regexp.MustCompile(`(?i)(no valid|invalid|unknown|missing|expired) (mcp.)?session|session( id)? not found|not initialized`)

// lostSession reports whether a server turned a request away for its session, before any tool saw it.
// The protocol has 404 for that. Many servers send 400, but then they say why.
func lostSession(response *http.Response, body []byte) bool {
	reply := gjson.ParseBytes(body)
	code := reply.Get("error.code").Int()
	fromTransport := reply.Get("id").Type != gjson.Number || code == -32000 || code == -32001 || code == jsonrpc.CodeInvalidRequest
	return response.Request.Header.Get("Mcp-Session-Id") != "" && fromTransport &&
		(response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest && aboutSession.Match(body))
}
