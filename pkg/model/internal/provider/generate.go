package provider

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"mime"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	maxStreamBytes = 128 << 20
	maxErrorBytes  = 64 << 10
)

// Object is a JSON object in a request.
type Object = map[string]any

// Ask sends one request for a turn, given the history in the form to send.
type Ask func(ctx context.Context, history []Message) (protocol.Message, error)

// Generate asks for the turn after messages. No server says beforehand whether its model takes
// images, so one that refuses them is asked once more with notes in their place.
func (e Endpoint) Generate(ctx context.Context, messages []protocol.Message, validID func(string) bool, ask Ask) (protocol.Message, error) {
	history := e.history(messages, validID, !e.NoImages)
	turn, err := ask(ctx, history)
	if errors.Is(err, errImages) && slices.ContainsFunc(history, func(m Message) bool { return len(m.Images) > 0 }) {
		turn, err = ask(ctx, e.history(messages, validID, false))
	}
	switch {
	case err == nil:
		turn.Role, turn.Model = protocol.RoleAssistant, e.Name()
		return turn, nil
	case ctx.Err() != nil:
		return protocol.Message{}, ctx.Err()
	}
	return protocol.Message{}, e.explain(err)
}

// Encode returns a request's body, with the extra fields laid over it.
func Encode(body, extra Object) ([]byte, error) {
	maps.Copy(body, extra)
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(body); err != nil {
		return nil, &model.Error{Message: "the request is not valid JSON: " + err.Error()}
	}
	return out.Bytes(), nil
}

// Watch is a middleware for either SDK. It makes an error of any answer but a stream of events,
// and ends a request once the server has been silent for too long.
func (e Endpoint) Watch(req *http.Request, next func(*http.Request) (*http.Response, error)) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(req.Context())
	body := &watched{ctx: ctx, cancel: cancel, stall: e.Stall}
	body.timer = time.AfterFunc(e.Stall, func() { cancel(errStalled) })
	res, err := next(req.WithContext(ctx))
	if err = body.rest(err); err != nil {
		cancel(nil)
		return nil, err
	}
	body.inner, res.Body = http.MaxBytesReader(nil, res.Body, maxStreamBytes), body
	mediaType, _, _ := mime.ParseMediaType(res.Header.Get("Content-Type"))
	if res.StatusCode == http.StatusOK && mediaType != "text/html" && !strings.HasSuffix(mediaType, "/json") {
		return res, nil
	}
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBytes)) // the status is enough if the body breaks off
	return nil, &Refusal{Status: res.StatusCode, Header: res.Header, Body: text}
}

// watched times each read alone, so that a slow OnText is not taken for a silent server.
type watched struct {
	inner  io.ReadCloser
	ctx    context.Context
	cancel context.CancelCauseFunc
	timer  *time.Timer
	stall  time.Duration
}

func (w *watched) Read(p []byte) (int, error) {
	w.timer.Reset(w.stall)
	n, err := w.inner.Read(p)
	return n, w.rest(err)
}

// rest stops the clock, and names the stall if that is what caused err.
func (w *watched) rest(err error) error {
	w.timer.Stop()
	if err != nil && errors.Is(context.Cause(w.ctx), errStalled) {
		return errStalled
	}
	return err
}

func (w *watched) Close() error {
	defer w.cancel(nil)
	return w.inner.Close()
}
