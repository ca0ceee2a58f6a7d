package fetch_test

import (
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/fetch"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ownServers = fetch.Config{AllowNetworks: []netip.Prefix{netip.MustParsePrefix("127.0.0.1/32")}}

func serve(t *testing.T, ip string, handler http.HandlerFunc) string {
	listener, err := net.Listen("tcp", ip+":0")
	if err != nil {
		t.Skipf("this system has no %s: %v", ip, err)
	}
	server := &httptest.Server{Listener: listener, Config: &http.Server{Handler: handler}}
	server.Start()
	t.Cleanup(server.Close)
	return server.URL
}

func servePage(t *testing.T, page string) string {
	return serve(t, "127.0.0.1", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, page)
	})
}

// get returns the text of a page, or the kind of the error.
func get(t *testing.T, config fetch.Config, url string) string {
	result, err := fetch.New(config).Invoke(t.Context(), map[string]string{"url": url})
	if err != nil {
		return string(protocol.Classify(err).Kind)
	}
	return result.Content
}

func TestLoopbackIsRefusedByDefault(t *testing.T) {
	url := serve(t, "127.0.0.1", func(http.ResponseWriter, *http.Request) { t.Error("it was reached") })
	for _, url := range []string{url, strings.Replace(url, "127.0.0.1", "localhost", 1)} {
		if got := get(t, fetch.Config{}, url); got != "denied" {
			t.Errorf("%s gave %s", url, got)
		}
	}
}

func TestRedirectsAreGuarded(t *testing.T) {
	closed := serve(t, "127.0.0.2", func(http.ResponseWriter, *http.Request) { t.Error("it was reached") })
	open := serve(t, "127.0.0.1", func(w http.ResponseWriter, r *http.Request) { fmt.Fprint(w, "referer:", r.Referer()) })
	for target, want := range map[string]string{closed: "denied", open: "referer:", "/again": "failed", "about:blank": "denied"} {
		url := serve(t, "127.0.0.1", func(w http.ResponseWriter, r *http.Request) { http.Redirect(w, r, target, http.StatusFound) })
		if got := get(t, ownServers, url+"?key=1"); got != want {
			t.Errorf("a redirect to %s gave %s, want %s", target, got, want)
		}
	}
}

func TestPages(t *testing.T) {
	for page, want := range map[string]string{
		"<title>T</title><style>p{}</style><script>a<b</script><p>a &amp;\n <i>b</i>c<!-- x -->": "T\n\na & bc",
		"<ul><li><p>a<li></li><li>b</ul>c<br/>d<svg/>e":                                          "- a\n- b\nc\nde",
		"<table><tr><th>a<th>b<tr><td><td>2</table>":                                             "| a | b\n| | 2",
		"<pre>a\n  b</pre>": "a\n  b",
		`<base href="https://a.example/x/"><a href="y"><img alt="Y"></a> <a href="#top">up</a> <a href="z"></a>`: "[Y](https://a.example/x/y) up",
		"<meta charset=shift_jis>\x93\xfa":     "日",
		strings.Repeat("<div>", 100_000) + "a": "a",
	} {
		if got := get(t, ownServers, servePage(t, page)); got != want {
			t.Errorf("%.80q\n got %q\nwant %q", page, got, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	small := ownServers
	small.MaxOutputBytes = 1000
	for url, want := range map[string]string{
		"notes.txt":                                         "invalid_args",
		serve(t, "127.0.0.1", http.NotFound):                "not_found",
		servePage(t, strings.Repeat("x", 1001)):             "bad_output",
		servePage(t, strings.Repeat("<a href=b>c</a>", 60)): "bad_output", // its links make the text longer than the page
	} {
		if got := get(t, small, url); got != want {
			t.Errorf("%s gave %.80s, want %s", url, got, want)
		}
	}
}

func TestOnlyTheFirstRequestCanHaveHadNoEffect(t *testing.T) {
	closed := serve(t, "127.0.0.2", func(http.ResponseWriter, *http.Request) { t.Error("it was reached") })
	busy := serve(t, "127.0.0.1", func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTooManyRequests) })
	for _, target := range []string{closed, busy} {
		redirect := serve(t, "127.0.0.1", http.RedirectHandler(target, http.StatusFound).ServeHTTP)
		for url, want := range map[string]bool{target: true, redirect: false} {
			_, err := fetch.New(ownServers).Invoke(t.Context(), map[string]string{"url": url})
			if err == nil || protocol.Classify(err).NoEffect != want {
				t.Errorf("got %#v, want no effect %v", err, want)
			}
		}
	}
}
