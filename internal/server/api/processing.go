package api

import (
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

// slowestProcessing is well within the minute after which many clients give up on silence.
const slowestProcessing = 20 * time.Second

// sendProcessing sends 102 Processing every two leases to a client that prefers it, until stop is called.
// Nothing else may use w meanwhile. A client that gave up and asked again could find its first results trimmed.
func (s *server) sendProcessing(w http.ResponseWriter, r *http.Request) (stop func()) {
	if !prefersProcessing(r) {
		return func() {}
	}
	body := &watchedBody{ReadCloser: r.Body}
	r.Body = body
	stopped := make(chan struct{})
	var sending sync.WaitGroup
	sending.Go(func() {
		for {
			select {
			case <-stopped:
				return
			case <-time.After(min(2*s.public.Settings().Lease, slowestProcessing)):
			}
			if body.ended.Load() { // until then, reading the body may use w
				w.WriteHeader(http.StatusProcessing)
			}
		}
	})
	return func() {
		close(stopped)
		sending.Wait()
	}
}

func prefersProcessing(r *http.Request) bool {
	for preference := range strings.SplitSeq(strings.Join(r.Header.Values("Prefer"), ","), ",") {
		if strings.EqualFold(strings.TrimSpace(preference), "processing") {
			return r.ProtoAtLeast(1, 1) // HTTP/1.0 has no interim answers
		}
	}
	return false
}

// watchedBody notes when it has been read to its end.
type watchedBody struct {
	io.ReadCloser
	ended atomic.Bool
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if err == io.EOF {
		b.ended.Store(true)
	}
	return n, err
}
