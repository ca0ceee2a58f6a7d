package orchestrator_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var (
	playwright = flag.String("playwright", "", "the path of playwright-mcp, to try sessions on")
	chromium   = flag.String("chromium", "/usr/bin/chromium", "the browser for -playwright")
)

func statefulServer(session string) string {
	return fmt.Sprintf(`mcpServers: {s: {command: mcp-server, env: {%s: stateful, GORACE: atexit_sleep_ms=0}, session: %q, timeout: 1h}}`, mcptest.Variable, session)
}

func TestThreadsKeepTheirOwnMCPServers(t *testing.T) {
	t.Parallel()
	sessionTrial{
		config: statefulServer("{{call.thread}}"), lease: 2 * time.Second, child: "sleep",
		first: pooltest.ToolCall("s_spawn", "{}"), count: pooltest.ToolCall("s_count", "{}"), counted: regexp.MustCompile(`^(\d+)$`),
	}.run(t)
}

func TestThreadsKeepTheirOwnBrowsers(t *testing.T) {
	if *playwright == "" {
		t.Skip("make test-playwright runs it")
	}
	pages := http.NewServeMux()
	pages.HandleFunc("/start", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<title>start</title>") })
	pages.HandleFunc("/visit", func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, `<!doctype html><script>document.title = "visit " + (localStorage.n = Number(localStorage.n || 0) + 1)</script>`)
	})
	site := httptest.NewServer(pages)
	defer site.Close()
	settings := newFolder(t, "")
	settings.write("loopback.json", `{"browser": {"launchOptions": {"args": ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}`)
	sessionTrial{
		config: fmt.Sprintf(`
mcpServers:
  web:
    command: %q
    args: [--headless, --isolated, --no-sandbox, --executable-path, %q, --config, %q]
    env: {TMPDIR: %q}
    session: "{{call.thread}}"
    timeout: 2m`, *playwright, *chromium, filepath.Join(settings.dir, "loopback.json"), shortTempDir(t)),
		lease: 10 * time.Second, child: "chrom",
		first:   pooltest.ToolCall("web_browser_navigate", `{"url": "`+site.URL+`/start"}`),
		count:   pooltest.ToolCall("web_browser_navigate", `{"url": "`+site.URL+`/visit"}`),
		counted: regexp.MustCompile(`Page Title: visit (\d+)`),
	}.run(t)
}

// shortTempDir leaves room for the name of a browser's socket.
func shortTempDir(t *testing.T) string {
	dir, err := os.MkdirTemp("", "web") //nolint:usetesting // that one's name is too long
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return dir
}

// sessionTrial gives 6 threads on 3 workers 20 calls each, and then kills a worker.
type sessionTrial struct {
	config string
	lease  time.Duration
	// first has the server start a process whose name starts with child.
	first protocol.ToolCall
	child string
	// count adds one to a number in the server's state, which counted finds in the result.
	count   protocol.ToolCall
	counted *regexp.Regexp
}

func (s sessionTrial) run(t *testing.T) {
	fleet := pooltest.NewFleet(t, protocol.Settings{Lease: s.lease})
	var workers []*process
	for range 3 {
		workers = append(workers, newFolder(t, s.config, "NATS_URL="+fleet.Server.URL).worker("--drain-timeout", "0s"))
	}
	threads, owners := make([]func(protocol.ToolCall) protocol.Result, 6), make([]string, 6)
	eachThread := func(do func(i int)) {
		var group sync.WaitGroup
		for i := range threads {
			group.Go(func() { do(i) })
		}
		if group.Wait(); t.Failed() {
			t.FailNow()
		}
	}
	wantCount := func(i, want int) {
		r := threads[i](s.count)
		if got := s.counted.FindStringSubmatch(r.Content); got == nil || got[1] != strconv.Itoa(want) {
			t.Errorf("call %s gave %q, want the count %d", r.Key, r.Content, want)
		}
	}
	eachThread(func(i int) {
		threads[i] = openThread(t, fleet, fmt.Sprint("thread", i))
		owners[i] = threads[i](s.first).Worker
		for n := 1; n <= 20 && !t.Failed(); n++ {
			wantCount(i, n)
		}
	})

	listed, err := fleet.Workers(fleet.Ctx)
	fleet.Must(err)
	doomed := listed[slices.IndexFunc(listed, func(w protocol.WorkerInfo) bool { return w.PID == workers[0].cmd.Process.Pid })].ID
	if spread := slices.Compact(slices.Sorted(slices.Values(owners))); len(spread) != 3 {
		t.Fatalf("the sessions are on %v", owners)
	}
	s.stop(t, workers[0], syscall.SIGKILL)
	eachThread(func(i int) {
		if owners[i] != doomed {
			wantCount(i, 21)
			return
		}
		if r := threads[i](s.count); pooltest.Outcome(r) != "session_lost" {
			t.Errorf("after the kill, call %s gave %q", r.Key, r.Content)
		}
		wantCount(i, 1)
	})
	eachThread(func(i int) {
		if owners[i] != doomed {
			wantCount(i, 22)
		}
	})
	for _, worker := range workers[1:] {
		s.stop(t, worker, syscall.SIGTERM)
	}
}

// stop signals a worker, and waits until all that it has started is gone.
func (s sessionTrial) stop(t *testing.T, worker *process, signal syscall.Signal) {
	t.Helper()
	family := startedBy(worker)
	if !slices.ContainsFunc(slices.Collect(maps.Values(family)), func(name string) bool { return strings.HasPrefix(name, s.child) }) {
		t.Fatalf("there is no %s among %v", s.child, family)
	}
	worker.signal(signal)
	eventually(t, fmt.Sprint("these have ended: ", family), func() bool {
		return !slices.ContainsFunc(slices.Collect(maps.Keys(family)), func(pid int) bool { _, _, runs := status(pid); return runs })
	})
	t.Logf("%v: none of %d processes is left", signal, len(family))
}

// openThread returns a function that makes the next call of a batch, whose id is its calls' thread.
func openThread(t *testing.T, fleet *pooltest.Fleet, id string) func(protocol.ToolCall) protocol.Result {
	calls, results := make(chan protocol.ToolCall, 1), make(chan protocol.Result)
	requests := func(yield func(pool.Request, error) bool) {
		for call := range calls {
			if !yield(pool.Request{ToolCall: call}, nil) {
				return
			}
		}
	}
	go func() {
		defer close(results)
		for result, err := range fleet.Stream(fleet.Ctx, requests, pool.Options{Run: id}) {
			if err == nil {
				results <- result
			}
		}
	}()
	t.Cleanup(func() { close(calls); <-results })
	return func(call protocol.ToolCall) protocol.Result { calls <- call; return <-results }
}

// startedBy returns, by id, the names of a process's descendants, and of any orphans in its folder.
func startedBy(p *process) map[int]string {
	family := map[int]string{p.cmd.Process.Pid: "itself"}
	entries, _ := os.ReadDir("/proc")
	for known := 0; known < len(family); {
		known = len(family)
		for _, entry := range entries {
			pid, _ := strconv.Atoi(entry.Name())
			folder, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
			if name, parent, runs := status(pid); runs && (family[parent] != "" || folder == p.cmd.Dir) {
				family[pid] = cmp.Or(name, "unnamed")
			}
		}
	}
	return family
}

var statLine = regexp.MustCompile(`^\d+ \((.*)\) [^ZX] (\d+)`)

// status does not count a zombie as running.
func status(pid int) (name string, parent int, runs bool) {
	stat, _ := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	match := statLine.FindStringSubmatch(string(stat))
	if match == nil {
		return "", 0, false
	}
	parent, _ = strconv.Atoi(match[2])
	return match[1], parent, true
}

// With its hour of drain time and its lease of ten minutes, a command that waited for either would hang.
func TestACommandEndsItsSessionsAndTheNextIsTold(t *testing.T) {
	t.Parallel()
	f := newFolder(t, statefulServer("one"))
	f.run(0, "pool", "--lease", "10m")
	child, err := strconv.Atoi(strings.TrimSpace(f.run(0, "call", "s_spawn").stdout.String()))
	if err != nil || child == 0 {
		t.Fatalf("no child was started: %v", err)
	}
	eventually(t, "the server's child has ended", func() bool { _, _, runs := status(child); return !runs })
	f.run(1, "call", "s_count", "--json").prints(`"kind":"session_lost"`)
	f.run(0, "call", "s_count").prints("1")
}
