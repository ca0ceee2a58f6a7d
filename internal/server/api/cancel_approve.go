package api

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// anonymous is who decided, unless the client says. A token's name is recorded beside it.
const anonymous = "http"

func (s *server) cancelCall(r *http.Request) (any, error) {
	if err := s.pool.Cancel(r.Context(), keyOf(r)); err != nil {
		return nil, err
	}
	return s.readCall(r)
}

func (s *server) approve(r *http.Request) (any, error) {
	var body struct {
		By   string          `json:"by"`
		Args json.RawMessage `json:"args"`
	}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	if string(body.Args) == "null" {
		body.Args = nil
	}
	if err := s.pool.Approve(r.Context(), keyOf(r), pool.Approval{By: cmp.Or(body.By, anonymous), Args: body.Args}); err != nil {
		return nil, err
	}
	return s.readCall(r)
}

func (s *server) reject(r *http.Request) (any, error) {
	var body struct {
		By     string `json:"by"`
		Reason string `json:"reason"`
	}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	if err := s.pool.Reject(r.Context(), keyOf(r), pool.Rejection{By: cmp.Or(body.By, anonymous), Reason: body.Reason}); err != nil {
		return nil, err
	}
	return s.readCall(r)
}
