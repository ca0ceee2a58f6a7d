// Package fetch makes the tool "fetch", which reads a web page as text.
//
// A model chooses the URL, so the tool connects to public addresses only. It checks each address
// as it dials, which covers redirects, and names that resolve to a private address.
package fetch

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	defaultMaxBytes = 5 << 20
	maxRedirects    = 10
)

// Config says what the tool may read. The zero value is ready to use.
type Config struct {
	// AllowNetworks may be reached although they are not public.
	AllowNetworks []netip.Prefix
	// MaxOutputBytes bounds a page, and the text made of it. It defaults to 5 MiB.
	MaxOutputBytes int
}

type query struct {
	URL string `json:"url" description:"The page's address, starting with https:// or http://." maxLength:"8192"`
}

// New returns the read-only tool "fetch", which takes the argument "url". It uses no proxy, as a
// proxy would dial where the tool cannot check.
func New(config Config, opts ...tools.Option) *tools.Tool {
	allowed := slices.Clone(config.AllowNetworks)
	dialer := &net.Dialer{Timeout: 30 * time.Second, Control: func(_, address string, _ syscall.RawConn) error {
		return guard(address, allowed)
	}}
	transport := httpcall.NewTransport(true)
	transport.Proxy, transport.DialContext = nil, dialer.DialContext
	f := fetcher{&http.Client{Transport: transport, CheckRedirect: checkRedirect}, cmp.Or(max(config.MaxOutputBytes, 0), defaultMaxBytes)}
	return tools.New("fetch", "Read a web page, or another file on the web, as text.", f.fetch, tools.ReadOnly()).With(opts...)
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	next.Header.Del("Referer") // it would show the next server the last one's query
	if len(via) > maxRedirects {
		return protocol.Errorf(protocol.KindFailed, "it redirects more than %d times", maxRedirects)
	}
	if _, err := httpcall.ParseURL(next.URL.String()); err != nil {
		return protocol.Errorf(protocol.KindDenied, "it redirects to something other than a web page")
	}
	return nil
}

type fetcher struct {
	client *http.Client
	limit  int
}

func (f fetcher) fetch(ctx context.Context, in query) (protocol.Result, error) {
	url, err := httpcall.ParseURL(strings.TrimSpace(in.URL))
	if err != nil {
		return protocol.Result{}, protocol.Errorf(protocol.KindInvalidArgs, "url: %w", err)
	}
	request := &http.Request{Method: http.MethodGet, URL: url, Header: http.Header{
		"User-Agent": {httpcall.UserAgent},
		"Accept":     {"text/markdown, text/html;q=0.9, */*;q=0.8"},
	}}
	var sent atomic.Bool
	response, err := f.client.Do(request.WithContext(httpcall.Watch(ctx, &sent)))
	if refusal, ok := errors.AsType[*protocol.Error](err); ok { // without the dialer's words, which show what a name resolved to
		refusal.NoEffect = !sent.Load()
		return protocol.Result{}, refusal
	} else if err != nil {
		return protocol.Result{}, httpcall.Unanswered(err, sent.Load())
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return protocol.Result{}, httpcall.Refusal(response, func(body string) string { return f.readable(response, body) })
	}
	body, err := httpcall.ReadBody(response, f.limit)
	if err != nil {
		return protocol.Result{}, err
	}
	result := httpcall.Result(response, body)
	result.Content = f.readable(response, result.Content)
	if len(result.Content) > f.limit {
		return protocol.Result{}, httpcall.TooLarge(f.limit)
	}
	return result, nil
}

func (f fetcher) readable(response *http.Response, body string) string {
	switch httpcall.MediaType(response, []byte(body)) {
	case "text/html", "application/xhtml+xml":
		return pageText(body, response.Request.URL, f.limit)
	}
	return body
}
