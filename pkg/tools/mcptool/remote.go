package mcptool

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/internal/httpcall"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// remote carries the SDK's HTTP requests. It settles an exchange's failure itself, since the SDK
// would end the whole session over it, with every call in flight.
type remote struct {
	// shared reuses connections. A side effect gets one of its own.
	shared, single *http.Transport
	headers        map[string]string
	hide           func(string) string
	limit          int
}

func (m *mount) dial(ctx context.Context) (mcp.Connection, error) {
	client := &http.Client{Transport: m.remote, CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if next.Method == via[0].Method && httpcall.StaysAtOrigin(next, via) {
			return nil
		}
		return protocol.Errorf(protocol.KindFailed, "this redirect is not followed: give the server's final URL")
	}}
	// The limit is slack, so that ours is met first.
	transport := &mcp.StreamableClientTransport{Endpoint: m.URL, HTTPClient: client, MaxEventSize: 2 * m.MaxMessageBytes}
	return transport.Connect(ctx)
}

func (r *remote) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, transport := request.Context(), r.shared
	x := exchangeOf(ctx)
	if x != nil {
		if ctx = httpcall.Watch(ctx, &x.sent); !x.repeatable {
			transport = r.single
		}
	}
	request = request.Clone(ctx)
	request.Header.Set("User-Agent", httpcall.UserAgent)
	for name, value := range r.headers {
		request.Header.Set(name, value)
	}
	response, err := transport.RoundTrip(request)
	if x == nil {
		return response, err
	}
	if err == nil {
		err = r.follow(x, response)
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

// follow lets x see its response before the SDK does. With an error, it has closed the body.
func (r *remote) follow(x *exchange, response *http.Response) error {
	status := response.StatusCode
	switch {
	case status == http.StatusTemporaryRedirect, status == http.StatusPermanentRedirect:
		return nil
	case status/100 == 2 && httpcall.MediaType(response, nil) == "text/event-stream":
		response.Body = &eventTap{ReadCloser: response.Body, exchange: x, limit: r.limit}
		return nil
	}
	body, err := httpcall.ReadBody(response, r.limit)
	response.Body.Close()
	if err != nil {
		return err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	// A status that calls for another try says more than the JSON-RPC error beside it.
	if status < 500 && status != http.StatusTooManyRequests && !lostSession(response) {
		x.observe(body)
	}
	switch {
	case lostSession(response):
		return &protocol.Error{Kind: protocol.KindUnavailable, Message: "the MCP server has lost the session", NoEffect: true}
	case status/100 != 2:
		return httpcall.Refusal(response, r.hide)
	case x.response.Load() == nil:
		return protocol.Errorf(protocol.KindBadOutput, "the server's answer is not a JSON-RPC response")
	}
	return nil
}

// lostSession knows 404, as the protocol has it, and 400, which many servers send in its place.
func lostSession(response *http.Response) bool {
	return response.Request.Header.Get("Mcp-Session-Id") != "" &&
		(response.StatusCode == http.StatusNotFound || response.StatusCode == http.StatusBadRequest)
}

// eventTap shows an exchange each server-sent event that the SDK reads.
type eventTap struct {
	io.ReadCloser
	exchange   *exchange
	limit      int
	line, data []byte
}

func (t *eventTap) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		if t.line = append(t.line, piece...); len(t.line)+len(t.data) > t.limit {
			t.exchange.abort(httpcall.TooLarge(t.limit))
			return 0, context.Canceled
		}
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	if err == io.EOF { // it ends the last line, and the last event
		t.endLine()
		t.endLine()
	}
	return n, err
}

func (t *eventTap) endLine() {
	if data, ok := bytes.CutPrefix(t.line, []byte("data:")); ok {
		t.data = append(t.data, data...)
	} else if len(bytes.TrimSpace(t.line)) == 0 && len(t.data) > 0 {
		t.exchange.observe(t.data)
		t.data = nil
	}
	t.line = t.line[:0]
}
