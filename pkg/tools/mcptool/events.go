package mcptool

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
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

// eventTap shows an exchange each server-sent event, and then lets the SDK read it.
type eventTap struct {
	io.Closer
	ctx          context.Context
	body         *bufio.Reader
	exchange     *exchange
	limit        int
	takeProgress func(message []byte) (token string)
	// unread is what the SDK has yet to read of the last event, and err what follows that.
	unread []byte
	err    error
}

func (t *eventTap) Read(p []byte) (int, error) {
	if len(t.unread) == 0 && t.err == nil {
		t.err = t.next()
	}
	if t.exchange.refusal.Load() != nil { // the SDK would end the whole session over what was read
		return 0, context.Canceled
	}
	if len(t.unread) == 0 {
		return 0, t.err
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

// next reads one event, whole, before any of it takes memory.
func (t *eventTap) next() error {
	event := room.NewBuffer(t.ctx)
	defer event.Close()
	ended := t.readEvent(event)
	if ended != nil && ended != io.EOF { //nolint:errorlint // a reader returns it bare
		return ended
	}
	x := t.exchange
	x.receiving.Lock()
	defer x.receiving.Unlock()
	var err error
	if t.unread, err = event.Bytes(); err != nil {
		x.abort(protocol.Classify(err))
		return err
	}
	t.show(dataOf(t.unread))
	return ended
}

// readEvent copies up to a blank line, or the end of the stream.
func (t *eventTap) readEvent(event *room.Buffer) error {
	for lineStart := true; ; {
		piece, err := t.body.ReadSlice('\n')
		_, _ = event.Write(piece)
		switch {
		case event.Len() > t.limit:
			t.exchange.abort(httpcall.TooLarge(t.limit))
			return context.Canceled
		case errors.Is(err, bufio.ErrBufferFull):
			lineStart = false
		case err != nil, lineStart && len(bytes.TrimSpace(piece)) == 0:
			return err
		default:
			lineStart = true
		}
	}
}

// dataOf joins an event's data lines. It copies nothing if there is only one.
func dataOf(event []byte) (data []byte) {
	for line := range bytes.Lines(event) {
		if more, ok := bytes.CutPrefix(line, []byte("data:")); ok && data == nil {
			data = slices.Clip(more)
		} else if ok {
			data = append(data, more...)
		}
	}
	return data
}

// show passes over a response with another request's number, which the SDK delivers.
func (t *eventTap) show(data []byte) {
	if token := t.takeProgress(data); token != "" {
		// The SDK needs the event's id, to resume the stream. Without the token, it is not reported again.
		t.unread = bytes.ReplaceAll(t.unread, []byte(token), nil)
		return
	}
	switch x := t.exchange; {
	case len(data) == 0:
	case x.observe(data):
		if short := x.standIn(); short != nil {
			t.unread = slices.Concat([]byte("data: "), short, []byte("\n\n"))
		}
	case isReply(data):
		if id := gjson.GetBytes(data, "id"); id.Type != gjson.Number || id.Int() == x.id.Load() {
			x.reject(data)
		}
	}
}
