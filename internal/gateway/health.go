package gateway

import (
	"fmt"
	"net/http"
)

func healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (g *Gateway) ready(w http.ResponseWriter, r *http.Request) error {
	if !g.store.Connected() {
		return refuse(http.StatusServiceUnavailable, "not ready: the broker is out of reach")
	}
	if g.config.Ready != nil {
		if err := g.config.Ready(); err != nil {
			return refuse(http.StatusServiceUnavailable, "not ready: %v", err)
		}
	}
	healthy(w, r)
	return nil
}
