package console_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-rod/rod/lib/input"

	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/server/console"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	markup = `<img id="made" src=x onerror="window.ran=1"><script>window.ran=1</script>`
	// big is past what a float holds exactly.
	big    = "9007199254740993"
	script = `
turns:
  - calls: [{id: a, name: look}]
  - calls: [{id: b, name: pay, args: {account: ` + big + `}}]
  - say: "Paid. {{result a}}"`
)

func TestOnlyTheConsolesFilesAreServed(t *testing.T) {
	for file, want := range map[string]string{
		"": "text/html", "main.js": "text/javascript", "theme.css": "text/css", "icon.svg": "image/svg+xml",
		"absent.js": "", ".": "", "../console.go": "",
	} {
		w, r := httptest.NewRecorder(), httptest.NewRequest(http.MethodGet, "/", nil)
		r.SetPathValue("file", file)
		found := console.Serve(w, r)
		got, _, _ := strings.Cut(w.Header().Get("Content-Type"), ";")
		guarded := strings.HasPrefix(w.Header().Get("Content-Security-Policy"), "default-src 'none'; script-src 'self';")
		if got != want || found != (want != "") || guarded != found {
			t.Errorf("%q: found is %t, with the headers %v", file, found, w.Header())
		}
	}
}

// scene is a pool with a server, and a tab that has signed in.
type scene struct {
	tab
	fleet *pooltest.Fleet
	url   string
	pay   *pooltest.Probe
}

func TestInABrowser(t *testing.T) {
	browser := chromium(t)
	for name, test := range map[string]func(*testing.T, scene){
		"a run is watched, approved and replayed": watchARun,
		"an update keeps what is typed":           typeThroughAnUpdate,
		"a long run is paged":                     pageThroughALongRun,
		"another origin cannot press a button":    pressFromAnotherOrigin,

		"a card that another decides stays put":  decideUnderThePointer,
		"a call's buttons keep their places":     finishUnderThePointer,
		"the longest wait comes first":           listManyHeldCalls,
		"long arguments hide no field":           holdLongArguments,
		"a replay opens at once":                 replayASlowCall,
		"a replay whose answer is lost is one":   loseAReplaysAnswer,
		"a late cancel says what happened":       cancelTooLate,
		"a cancelled side effect is in doubt":    cancelASideEffect,
		"an unknown outcome is resolved":         resolveAnUnknownOutcome,
		"a run is forked":                        forkARun,
		"a late result is shown":                 showALateResult,
		"a paused run is resumed":                resumeAPausedRun,
		"a resume that fails says so":            resumeAtTheLimit,
		"a transcript shows edited arguments":    editARunsCall,
		"a rejection shows who, and no run time": showARejection,
		"a run's open calls are counted":         countOpenCalls,
		"a parked call is answered":              answerAParkedCall,
		"a frozen server is warned of":           freezeTheServer,
		"signing out says how to get in":         signOut,
		"a worker says why it takes no calls":    showWhyAWorkerRests,
		"a backlog says what it waits for":       nameWhatABacklogWaitsFor,
		"a call shows its progress":              showProgress,
		"a tool says how a deploy left it":       showToolsInADeploy,

		"calls and runs are filtered by tenant":  filterByTenant,
		"a tenant has only what its token may":   signInAsATenant,
		"an expired token is told how to get in": outliveAToken,
	} {
		t.Run(name, func(t *testing.T) {
			s := scene{fleet: pooltest.NewFleet(t), pay: pooltest.NewProbe("pay", func(context.Context) error { return nil }, tools.Approval())}
			s.fleet.Serve(s.pay.Tool)
			s.url = serve(t, s.fleet, script)
			s.tab = open(t, browser, s.fleet, auth.SignInLink(s.url, token))
			s.see("td", "pay")
			test(t, s)
		})
	}
}

func watchARun(t *testing.T, s scene) {
	release := make(chan struct{})
	s.fleet.Serve(tools.New("look", "Look.", func(ctx context.Context, _ struct{}) (string, error) {
		select {
		case <-release:
		case <-ctx.Done():
		}
		return markup, ctx.Err()
	}, tools.ReadOnly()))
	s.see("td", "look")
	s.Keyboard.MustType(input.Digit2)
	s.see(".empty", "No runs yet")
	s.want(`(await fetch('/v1/runs', {method: 'POST', body: '{"id": "r1", "prompt": "Pay <b>it</b>"}'})).status`, "202")
	s.click("td a", "r1")
	s.see("h1", "Pay <b>it</b>")
	s.see(".lane", "running")
	close(release)
	s.see(".lane", "held")

	s.click("main a", "Decide")
	s.see(".approval pre", big)
	s.pay.WantRuns(t, 0)
	s.click("button", "Approve")
	s.see(".empty", "Nothing waits")
	s.MustNavigateBack()
	s.see(".transcript p", "Paid. "+markup)
	s.want("document.querySelector('#made')", "null")

	s.click(".lane a", "look")
	s.see("pre", markup)
	s.see(".story", "Try 1 started")
	s.want("[document.querySelector('#made'), window.ran]", ",")
	s.want(`(() => { try { document.body.innerHTML = '<b>' } catch (error) { return error.name } })()`, "TypeError")
	s.click("button", "Replay")
	s.see(".facts", "Replay of")

	s.visit("runs/r1")
	s.click(".lane a", "pay")
	s.see(".story", "by console")
	s.click("button", "Replay")
	s.see("dialog", "not read-only")
	s.MustNavigateBack()
	s.MustWait(`() => !document.querySelector('dialog')`)
	s.click(".lane a", "pay")
	s.click("button", "Replay")
	s.see("dialog", "not read-only")
	s.pay.WantRuns(t, 1)
	s.click("dialog button", "Run it again")
	s.click("main button", "Approve")
	s.see("h1 .badge", "ok")
	s.pay.WantRuns(t, 2)
}

func typeThroughAnUpdate(t *testing.T, s scene) {
	s.click("nav a", "Calls")
	s.see(".empty", "No calls yet")
	s.Keyboard.MustType(input.Slash, input.KeyP, input.KeyA)
	held := s.fleet.Do("pay", `{"account": 1}`)
	s.see("td", string(held.Key))
	s.want("[document.activeElement.name, document.activeElement.value]", "tool,pa")
	s.Keyboard.MustType(input.Enter)
	s.see(".empty", "No call matches")
	s.Keyboard.MustType(input.KeyY, input.Enter)
	s.click("td a", string(held.Key))

	s.click("button", "Edit")
	s.MustElement("textarea").MustSelectAllText().MustInput(`{"account": ` + big)
	s.click("dialog button", "Approve")
	s.see("dialog .problem", "JSON")
	s.MustElement("textarea").MustInput("}")
	s.click("dialog button", "Approve")
	s.see("h1 .badge", "ok")
	life, err := s.fleet.Life(s.fleet.Ctx, held.Key)
	s.fleet.Must(err)
	pooltest.Want(t, life.Result, "ok", big)
}

func pageThroughALongRun(_ *testing.T, s scene) {
	s.fleet.Register(pooltest.NewProbe("idle", nil, tools.OnDemand()).Tool)
	s.fleet.Queue(pool.Options{Run: "long"}, pooltest.Calls("idle", 120)...)
	s.visit("runs/long")
	s.see(".axis", "120 calls")
	s.want("document.querySelectorAll('.lane').length < 40", "true")
	s.MustEval(`() => { document.querySelector('.lanes').scrollTop = 1e6 }`)
	s.MustElement(`.lane a[href$=".119"]`)
	s.click("button", "Cancel")
	s.click("dialog button", "Cancel run")
	s.see(`.lane:has([href$=".119"])`, "cancelled")
	s.see(".axis", "120 calls")

	s.click("a", "List calls")
	for _, newest := range []string{"long.0.119", "long.0.69"} {
		s.see("tbody tr:first-child", newest)
		s.click("a", "Older")
	}
	s.see("tbody tr:first-child", "long.0.19")
	s.want("document.querySelectorAll('tbody tr').length", "20")
}

// pressFromAnotherOrigin uses another port of the same host, to which the browser does send the cookie.
func pressFromAnotherOrigin(t *testing.T, s scene) {
	held := s.fleet.Do("pay", `{}`)
	approve := fmt.Sprintf("%s/v1/calls/%s/approve", s.url, held.Key)
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method="post" action="%s"><button>Win</button></form>`, approve)
	}))
	defer other.Close()
	s.MustNavigate(other.URL).MustWaitLoad()
	s.MustEval(`async (url) => { await fetch(url, {method: 'POST', mode: 'no-cors', credentials: 'include', body: '{}'}).catch(() => {}) }`, approve)
	s.submit("Win", approve)
	s.see("body", "another origin")

	s.MustNavigate(s.url + "/#/approvals")
	s.click("button", "Reject")
	s.MustElement("dialog input").MustInput("not today").MustType(input.Enter)
	s.see(".empty", "Nothing waits")
	life, err := s.fleet.Life(s.fleet.Ctx, held.Key)
	s.fleet.Must(err)
	pooltest.Want(t, life.Result, "denied", "not today")
	s.pay.WantRuns(t, 0)
}
