package httpcall_test

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
)

func TestARequestHasLeftOnceAProxyCouldPassItOn(t *testing.T) {
	proxy := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer proxy.Close()
	host := proxy.Listener.Addr().String()
	transport := httpcall.NewTransport(false)
	transport.Proxy = http.ProxyURL(&url.URL{Scheme: "http", Host: host})
	// An https request waits for its tunnel, while an http one goes to the proxy whole.
	for scheme, noEffect := range map[string]bool{"https": true, "http": false} {
		var sent atomic.Bool
		request, err := http.NewRequestWithContext(httpcall.Watch(t.Context(), &sent), http.MethodPost, scheme+"://"+host, nil)
		if err != nil {
			t.Fatal(err)
		}
		response, err := transport.RoundTrip(request)
		if err == nil {
			response.Body.Close()
			t.Fatalf("%s: it was answered", scheme)
		}
		if e := httpcall.Unanswered(err, sent.Load()); e.NoEffect != noEffect {
			t.Errorf("%s: got %#v", scheme, e)
		}
	}
}
