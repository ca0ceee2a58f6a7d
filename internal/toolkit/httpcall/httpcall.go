// Package httpcall holds what all tools that speak HTTP agree on: when a request is certain to have
// had no effect, which kind of error a status is, and how a body becomes a result.
package httpcall

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/net/http/httpguts"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// UserAgent names the tools to servers.
const UserAgent = "toolpool"

// NewTransport returns a transport that leaves all time limits to the request's context.
//
// Unless its requests are repeatable, each gets an HTTP/1.1 connection of its own. On a reused
// connection net/http silently resends a GET, or a request with an Idempotency-Key, whose reply is
// lost; on HTTP/2, one whose stream is reset. And a connection that the server closed while it
// was idle cannot be told from a lost reply.
func NewTransport(repeatable bool) *http.Transport {
	t := &http.Transport{
		Proxy:               http.ProxyFromEnvironment,
		DialContext:         (&net.Dialer{Timeout: 30 * time.Second}).DialContext,
		TLSClientConfig:     &tls.Config{ClientSessionCache: tls.NewLRUClientSessionCache(0)},
		TLSHandshakeTimeout: 30 * time.Second, // a dial outlives its request
		DisableKeepAlives:   !repeatable,
		MaxIdleConns:        256,
		MaxIdleConnsPerHost: 64,
		IdleConnTimeout:     90 * time.Second,
		Protocols:           new(http.Protocols),
	}
	t.Protocols.SetHTTP1(true)
	t.Protocols.SetHTTP2(repeatable)
	return t
}

// Watch returns a context whose requests set sent once they have a connection. Until then,
// nothing of them has been written.
func Watch(ctx context.Context, sent *atomic.Bool) context.Context {
	return httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { sent.Store(true) }})
}

// Unanswered classifies the error of a request that got no whole answer.
func Unanswered(err error, sent bool) *protocol.Error {
	e := protocol.Classify(err)
	_, isKnown := errors.AsType[*protocol.Error](err)
	_, isCertificate := errors.AsType[*tls.CertificateVerificationError](err)
	if e.Kind == protocol.KindFailed && !isKnown && !isCertificate && !errors.Is(err, http.ErrSchemeMismatch) {
		e.Kind = protocol.KindUnavailable
	}
	e.NoEffect = !sent
	return e
}

// ParseURL reads an http or https URL. Its error never quotes it.
func ParseURL(text string) (*url.URL, error) {
	u, err := url.Parse(text)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" {
		return nil, errors.New("the URL must look like https://example.com/path, with any % written as %25")
	}
	return u, nil
}

// CheckHeader reports a header that cannot be sent. Its error never quotes the value.
func CheckHeader(name, value string) error {
	switch {
	case !httpguts.ValidHeaderFieldName(name):
		return fmt.Errorf("%.80q cannot be the name of a header", name)
	case !httpguts.ValidHeaderFieldValue(value):
		return fmt.Errorf("the header %s holds a line break or another control character", name)
	}
	return nil
}

// StaysAtOrigin reports whether a redirect may be followed with the first request's headers.
func StaysAtOrigin(next *http.Request, via []*http.Request) bool {
	first := via[0].URL
	return len(via) < 10 && next.URL.Scheme == first.Scheme && strings.EqualFold(next.URL.Host, first.Host)
}
