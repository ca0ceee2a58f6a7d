package api

import (
	"cmp"
	"net/http"

	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func (s *server) resolve(r *http.Request) (any, error) {
	var body struct {
		Happened *bool  `json:"happened"`
		Note     string `json:"note"`
		By       string `json:"by"`
	}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	if body.Happened == nil {
		return nil, refuse(http.StatusBadRequest, `say whether the call took effect: send {"happened": true} or {"happened": false}`)
	}
	resolution := pool.Resolution{Happened: *body.Happened, By: cmp.Or(body.By, anonymous), Note: body.Note}
	if err := s.pool.Resolve(r.Context(), keyOf(r), resolution); err != nil {
		return nil, err
	}
	return s.readCall(r)
}
