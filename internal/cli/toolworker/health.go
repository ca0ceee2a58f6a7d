package toolworker

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/rs/zerolog"
)

// serveHealth answers /healthz while the process lives, /readyz while it can take calls, and /metrics.
func serveHealth(listener net.Listener, ready func() error, metrics http.Handler, log zerolog.Logger) (stop func()) {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, _ *http.Request) {
		if err := ready(); err != nil {
			http.Error(w, "not ready: "+err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, "ok")
	})
	routes.Handle("GET /metrics", metrics)
	server := &http.Server{Handler: routes, ReadTimeout: 10 * time.Second, WriteTimeout: 10 * time.Second}
	log.Info().Stringer("address", listener.Addr()).Msg("listening")
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			log.Error().Err(err).Msg("health checks are no longer answered")
		}
	}()
	return func() { _ = server.Close() }
}
