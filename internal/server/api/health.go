package api

import (
	"fmt"
	"net/http"
)

func healthy(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") }

func (g *Gateway) ready(w http.ResponseWriter, r *http.Request) error {
	if !g.store.Connected() {
		return refuse(http.StatusServiceUnavailable, "not ready: the broker is out of reach")
	}
	healthy(w, r)
	return nil
}
