package console_test

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
	"github.com/go-rod/rod/lib/proto"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

const token = "the-token"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// serve starts a server whose agent plays a script, and returns its URL.
func serve(t *testing.T, fleet *pooltest.Fleet, script string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "script.yaml")
	fleet.Must(os.WriteFile(path, []byte(script), 0o600))
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	fleet.Must(err)
	config := api.Config{Pool: fleet.Pool, Token: token, Agent: agentsetup.Setup{}.With(agentsetup.Overrides{Model: "script:" + path})}
	ctx, stop := context.WithCancel(fleet.Ctx)
	done := make(chan error)
	go func() { done <- api.Serve(ctx, listener, config) }()
	t.Cleanup(func() {
		stop()
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	return "http://" + listener.Addr().String()
}

// chromium starts the installed browser, which can reach nothing but loopback.
func chromium(t *testing.T) *rod.Browser {
	t.Helper()
	path, found := launcher.LookPath()
	if !found && os.Getenv("TOOLPOOL_TEST_BROWSER") == "1" {
		t.Fatal("TOOLPOOL_TEST_BROWSER is 1, but Chromium is not installed")
	} else if !found {
		t.Skip("Chromium is not installed: install it to test the console in a browser")
	}
	process := launcher.New().Bin(path).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-background-networking").Set("disable-component-update").Set("disable-gpu").Set("no-proxy-server").
		Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	address, err := process.Launch()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		process.Kill()
		process.Cleanup()
	})
	return rod.New().Context(t.Context()).ControlURL(address).MustConnect()
}

// tab fails its test on an error, or when the fleet's context ends while it waits.
type tab struct {
	*rod.Page
	t *testing.T
}

func open(t *testing.T, browser *rod.Browser, fleet *pooltest.Fleet, url string) tab {
	t.Helper()
	page := browser.MustPage(url)
	t.Cleanup(func() { _ = page.Close() }) // the browser ends anyway
	return tab{t: t, Page: page.Context(fleet.Ctx).WithPanic(func(err any) {
		shown, _ := page.Eval(`() => location.href + '\n' + document.body.innerText`)
		t.Fatalf("%v, on the page %v", err, shown)
	})}
}

// see waits for an element that holds a text.
func (b tab) see(selector, text string) *rod.Element {
	return b.MustElementR(selector, regexp.QuoteMeta(text))
}

// click passes over a disabled button, which may be that of the page before.
func (b tab) click(selector, text string) { b.see(selector+":not(:disabled)", text).MustClick() }

// visit goes to a page of the console.
func (b tab) visit(route string) {
	b.MustEval(`(route) => { location.hash = '#/' + route }`, route)
}

// point moves the pointer to an element, and returns where that is.
func (b tab) point(selector, text string) proto.Point {
	b.see(selector, text).MustHover()
	return b.Mouse.Position()
}

// wantUnder expects the text of the button at a place, which is empty if none can be pressed there.
func (b tab) wantUnder(at proto.Point, label string) {
	b.t.Helper()
	b.want(fmt.Sprintf(`document.elementFromPoint(%f, %f).closest('button:enabled')?.textContent ?? ''`, at.X, at.Y), label)
}

// submit clicks a form's button, and waits until url has replaced the page: a query caught by the swap fails.
func (b tab) submit(button, url string) {
	replaced := b.EachEvent(func(e *proto.PageFrameNavigated) bool { return e.Frame.URL == url })
	b.click("button", button)
	replaced()
}

// want expects a JavaScript expression to have a value.
func (b tab) want(expression, value string) {
	b.t.Helper()
	if got := b.MustEval("async () => String(" + expression + ")").Str(); got != value {
		b.t.Errorf("%s is %q, want %q", expression, got, value)
	}
}
