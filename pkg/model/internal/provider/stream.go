package provider

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"iter"
	"maps"
	"mime"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/tmaxmax/go-sse"
)

const (
	maxStreamBytes = 128 << 20
	maxEventBytes  = 16 << 20
	maxErrorBytes  = 64 << 10
)

// Done is the type of the event that is only "[DONE]".
const Done = "[DONE]"

// Event is one event of a stream.
type Event struct {
	// Type is the data's own type or, if it has none, the event's name.
	Type string
	Data gjson.Result
}

// Events ends with an error if the stream breaks, or if the server reports a failure in it.
type Events = iter.Seq2[Event, error]

func readEvents(stream io.Reader) Events {
	return func(yield func(Event, error) bool) {
		for raw, err := range sse.Read(stream, &sse.ReadConfig{MaxEventSize: maxEventBytes}) {
			event, bad := parseEvent(raw)
			err = cmp.Or(err, bad)
			if !yield(event, err) || err != nil {
				return
			}
		}
	}
}

func parseEvent(raw sse.Event) (Event, error) {
	text := strings.TrimSpace(raw.Data)
	if text == Done {
		return Event{Type: Done}, nil
	}
	data := gjson.Parse(text)
	event := Event{Type: cmp.Or(data.Get("type").Str, raw.Type), Data: data}
	switch {
	case event.Type == "error", data.Get("error").Type != gjson.Null, data.Get("object").Str == "error":
		return event, &Refusal{Body: []byte(text)}
	case text != "" && !json.Valid([]byte(text)):
		return event, errNotJSON
	}
	return event, nil
}

// post returns the stream that answers a request. Any other answer is a *Refusal. The request ends
// once the server has been silent for too long.
func (e Endpoint) post(ctx context.Context, api API, body []byte) (io.ReadCloser, error) {
	req, err := http.NewRequest(http.MethodPost, e.BaseURL+api.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}, "User-Agent": {"toolpool"}}
	maps.Copy(req.Header, api.Header)
	if e.Key != "" {
		req.Header.Set("Authorization", "Bearer "+e.Key)
	}
	ctx, cancel := context.WithCancelCause(ctx)
	stream := &stallReader{ctx: ctx, cancel: cancel, stall: e.Stall}
	stream.timer = time.AfterFunc(e.Stall, func() { cancel(errStalled) })
	res, err := e.Client.Do(req.WithContext(ctx)) //nolint:bodyclose // stream closes it
	if err = stream.stopClock(err); err != nil {
		cancel(nil)
		return nil, err
	}
	stream.inner = http.MaxBytesReader(nil, res.Body, maxStreamBytes)
	mediaType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	if res.StatusCode == http.StatusOK && mediaType != "text/html" && !strings.HasSuffix(mediaType, "/json") {
		return stream, nil
	}
	defer stream.Close()
	text, _ := io.ReadAll(io.LimitReader(stream, maxErrorBytes)) // the status is enough if the body breaks off
	return nil, &Refusal{Status: res.StatusCode, Header: res.Header, Body: text}
}

// stallReader times each read alone, so that a slow OnText is not taken for a silent server.
type stallReader struct {
	inner  io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func (w *stallReader) Read(p []byte) (int, error) {
	w.timer.Reset(w.stall)
	n, err := w.inner.Read(p)
	return n, w.stopClock(err)
}

// stopClock returns err, or errStalled if silence is what caused it.
func (w *stallReader) stopClock(err error) error {
	w.timer.Stop()
	if err != nil && errors.Is(context.Cause(w.ctx), errStalled) {
		return errStalled
	}
	return err
}

func (w *stallReader) Close() error {
	defer w.cancel(nil)
	return w.inner.Close()
}
