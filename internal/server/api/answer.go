package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func refuse(status int, format string, a ...any) error {
	return &auth.Refusal{Status: status, Reason: fmt.Sprintf(format, a...)}
}

func badRequest(format string, a ...any) error { return refuse(http.StatusBadRequest, format, a...) }

// object is an answer with no type of its own.
type object = map[string]any

// handler either writes its answer or returns an error.
type handler func(*server, http.ResponseWriter, *http.Request) error

// asJSON makes a handler that answers with what f returns.
func asJSON(f func(*server, *http.Request) (any, error)) handler {
	return func(s *server, w http.ResponseWriter, r *http.Request) error {
		answer, err := func() (any, error) {
			defer s.sendProcessing(w, r)()
			return f(s, r)
		}()
		if err == nil {
			writeJSON(w, http.StatusOK, answer)
		}
		return err
	}
}

func (s *server) fail(w http.ResponseWriter, r *http.Request, err error) {
	status, why := s.explain(r, err)
	advise(w, status)
	writeJSON(w, status, object{"error": why})
}

// advise sets the header that tells a client what to do about a status.
func advise(w http.ResponseWriter, status int) {
	switch status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", `Bearer realm="toolpool"`)
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
}

// failure is an error as a client gets it.
type failure struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
}

// explain also logs an error that is the server's own fault.
func (s *server) explain(r *http.Request, err error) (status int, why failure) {
	if errors.Is(err, context.Canceled) { // or else the client has left, and reads nothing
		err = cmp.Or(auth.Withdrawn(r.Context()), errStopping)
	}
	if large, ok := errors.AsType[*http.MaxBytesError](err); ok {
		err = refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d bytes: send fewer calls at once, or smaller ones", large.Limit)
	}
	status = statusOf(err)
	if status == http.StatusInternalServerError {
		s.log.Error().Err(err).Str("route", r.Pattern).Msg("a request failed")
	}
	if s.pool != nil {
		err = s.pool.Redact(err)
	}
	kind := strings.ReplaceAll(strings.ToLower(http.StatusText(status)), " ", "_")
	return status, failure{kind, err.Error()}
}

func statusOf(err error) int {
	refused, isRefusal := errors.AsType[*auth.Refusal](err)
	switch {
	case isRefusal:
		return refused.Status
	case errors.Is(err, pool.ErrInvalid):
		return http.StatusBadRequest
	case errors.Is(err, pool.ErrNotFound):
		return http.StatusNotFound
	case errors.Is(err, pool.ErrConflict):
		return http.StatusConflict
	case errors.Is(err, pool.ErrUnreachable): // first, as a write to a full disk is both, and may have been stored
		return http.StatusServiceUnavailable
	case errors.Is(err, pool.ErrFull):
		return http.StatusInsufficientStorage
	}
	return http.StatusInternalServerError
}

func writeJSON(w http.ResponseWriter, status int, answer any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(answer) // only a client that has left misses it
}
