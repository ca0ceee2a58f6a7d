package api

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// submitTime outlasts the pool's patience with a silent broker.
const submitTime = 70 * time.Second

func (s *server) submit(w http.ResponseWriter, r *http.Request) error {
	if acceptsLines(r) {
		return s.submitStreaming(w, r)
	}
	return asJSON((*server).submitWhole)(s, w, r)
}

// submitWhole answers once, with every result in call order.
func (s *server) submitWhole(r *http.Request) (any, error) {
	batches, shared, err := readBatches(r)
	if err != nil {
		return nil, err
	}
	if shared || batches[0].first > 0 {
		return nil, badRequest(`"batches" and "first" need the header Accept: %s`, ndjson)
	}
	requests, opts := batches[0].requests, batches[0].opts
	ctx, done := s.submitContext(r)
	defer done()
	id, results := opts.Run, make([]protocol.Result, 0, len(requests))
	for result, err := range s.pool.Stream(ctx, requests, opts) {
		if err != nil && opts.Run == "" && id != "" {
			err = fmt.Errorf(`%w; with "id": %q it attaches to the calls that were stored`, err, id)
		}
		if err != nil {
			return nil, err
		}
		id, results = result.Key.Run(), append(results, result)
	}
	return object{"id": id, "results": results}, nil
}

// submitContext returns a context that goes on after the client has left, for long enough to store all
// that it asked for. Half a batch would be worse than none or all. It ends at once if the token no longer holds.
func (s *server) submitContext(r *http.Request) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(s.stopped)
	forget := context.AfterFunc(r.Context(), func() {
		if err := auth.Withdrawn(r.Context()); err != nil {
			cancel(err)
		}
		time.AfterFunc(submitTime, func() { cancel(nil) })
	})
	return ctx, func() {
		forget()
		cancel(nil)
	}
}
