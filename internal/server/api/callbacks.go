package api

import (
	"cmp"
	"errors"
	"net/http"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// callback is open to anyone, so it reads no body before it has checked the token, and tells nothing of the call.
// A late one gets 202 and no error, which would only have its sender try again.
func (s *server) callback(w http.ResponseWriter, r *http.Request) error {
	var answer dispatch.Answer
	if err := readQuery(r, params{"error": oneOf(&answer.Error, protocol.Kinds()...)}); err != nil {
		return err
	}
	if slices.Contains(r.URL.Query()["error"], "") {
		return badRequest("error is empty: leave it out for a success, or give one of %v", protocol.Kinds())
	}
	key, reply, err := s.public.Callback(r.Context(), r.PathValue("token"), func() (dispatch.Answer, error) {
		limit := int64(s.public.Settings().MaxBodyBytes)
		r.Body = http.MaxBytesReader(w, r.Body, limit)
		body, err := readBody(r)
		if _, large := errors.AsType[*http.MaxBytesError](err); large {
			err = refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes, and nothing was stored: send a shorter one, such as a link", limit)
		}
		answer.Content = string(body)
		return answer, err
	})
	if err != nil {
		return err
	}
	status, message := http.StatusOK, "this is the call's result"
	switch reply.Outcome {
	case protocol.CallbackRepeated:
		message = "this token has been used, so nothing has changed"
	case protocol.CallbackLate:
		status, message = http.StatusAccepted, "the call has ended or been tried again, so this is only kept as a note"
	}
	if reply.Misfit != "" {
		message = "the body does not fit, and counts as bad_output (" + reply.Misfit + "); " + message
	}
	writeJSON(w, status, object{"key": key, "outcome": reply.Outcome, "message": message})
	return nil
}

func (s *server) complete(r *http.Request) (any, error) {
	var body struct {
		By      string  `json:"by"`
		Content *string `json:"content"`
		Error   *string `json:"error"`
	}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	if (body.Content == nil) == (body.Error == nil) {
		return nil, badRequest(`give either "content" or "error", as a string`)
	}
	answer := pool.Answer{By: cmp.Or(body.By, anonymous), Content: *cmp.Or(body.Content, body.Error)}
	if body.Error != nil {
		answer.Error = protocol.KindFailed
	}
	if err := s.pool.Complete(r.Context(), keyOf(r), answer); err != nil {
		return nil, err
	}
	return s.readCall(r)
}
