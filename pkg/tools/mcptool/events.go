package mcptool

import (
	"bytes"
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
)

// learnID finds the id that the SDK gave an exchange's request, which it writes first.
func (x *exchange) learnID(request *http.Request) {
	if request.GetBody == nil { // it resumes a stream
		return
	}
	if body, err := request.GetBody(); err == nil {
		start, _ := io.ReadAll(io.LimitReader(body, edgeBytes)) // it is in memory
		x.id.Store(gjson.GetBytes(start, "id").Int())
	}
}

// observe keeps data if it is the response to the exchange's request, and reports whether it is.
func (x *exchange) observe(data []byte) bool {
	message, _ := jsonrpc.DecodeMessage(data)
	response, ok := message.(*jsonrpc.Response)
	ok = ok && response.ID.Raw() == x.id.Load()
	if ok {
		x.response.Store(response)
	}
	return ok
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
		t.line = append(t.line, piece...)
		if len(t.line)+len(t.data) > t.limit {
			t.exchange.abort(httpcall.TooLarge(t.limit))
			break
		}
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	if err == io.EOF { // it ends the last line, and the last event
		t.endLine()
		t.endLine()
	}
	if t.exchange.refusal.Load() != nil { // the SDK would end the whole session over what was read
		return 0, context.Canceled
	}
	return n, err
}

func (t *eventTap) endLine() {
	if data, ok := bytes.CutPrefix(t.line, []byte("data:")); ok {
		t.data = append(t.data, data...)
	} else if len(bytes.TrimSpace(t.line)) == 0 && len(t.data) > 0 {
		t.endEvent()
	}
	t.line = t.line[:0]
}

// endEvent passes over a response with another request's number, which the SDK delivers.
func (t *eventTap) endEvent() {
	if x := t.exchange; !x.observe(t.data) && isReply(t.data) {
		if id := gjson.GetBytes(t.data, "id"); id.Type != gjson.Number || id.Int() == x.id.Load() {
			x.reject(t.data)
		}
	}
	t.data = nil
}
