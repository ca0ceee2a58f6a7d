package gateway

import (
	"cmp"
	"encoding/json"
	"net/http"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// anonymous is who decided, unless the client says. The token names nobody.
const anonymous = "http"

func (g *Gateway) cancelCall(r *http.Request) (any, error) {
	if _, err := g.pool.Cancel(r.Context(), keyOf(r)); err != nil {
		return nil, err
	}
	return g.readCall(r)
}

func (g *Gateway) approve(r *http.Request) (any, error) {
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
	if err := g.pool.Approve(r.Context(), keyOf(r), pool.Approval{By: cmp.Or(body.By, anonymous), Args: body.Args}); err != nil {
		return nil, err
	}
	return g.readCall(r)
}

func (g *Gateway) reject(r *http.Request) (any, error) {
	var body struct {
		By     string `json:"by"`
		Reason string `json:"reason"`
	}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	if err := g.pool.Reject(r.Context(), keyOf(r), pool.Rejection{By: cmp.Or(body.By, anonymous), Reason: body.Reason}); err != nil {
		return nil, err
	}
	return g.readCall(r)
}

func (g *Gateway) replay(r *http.Request) (any, error) {
	var body struct {
		AllowWrites bool `json:"allow_writes"`
	}
	if err := readJSON(r, &body); err != nil {
		return nil, err
	}
	var replayed pool.Replayed
	for each, err := range g.pool.Replay(r.Context(), pool.Filter{Keys: []protocol.Key{keyOf(r)}}, pool.ReplayOptions{AllowWrites: body.AllowWrites}) {
		if err != nil {
			return nil, err
		}
		replayed = each
	}
	switch replayed.Skipped {
	case "":
		return replayed.Replay, nil
	case pool.SkipWrites:
		return nil, refuse(http.StatusConflict, `%s is not read-only: send {"allow_writes": true} to run it again`, replayed.Original.Name)
	default:
		return nil, refuse(http.StatusConflict, "call %s was not replayed: %s", keyOf(r), replayed.Skipped.Reason())
	}
}
