//go:build unix

package released_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	exitFailed = 1
	exitUsage  = 2
	exitPaused = 3

	httpToken = "a-token-for-the-released-tests"
	// shutOut is what the release says of anything in a newer format.
	shutOut = "upgrade this program"
)

// addedFields matches what the commands print now, and the release's do not.
var addedFields = regexp.MustCompile(`"open_calls":\d+,|,"waits_for":"\w+"`)

// programs runs one version's orchestrator and toolworker at a site.
type programs struct {
	t                      *testing.T
	version, bin, dir, url string
	// pool is empty for the default pool.
	pool string
}

func (p programs) start(program string, args ...string) *process {
	p.t.Helper()
	cmd := exec.Command(filepath.Join(p.bin, program), args...)
	cmd.Dir = p.dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "NATS_URL=" + p.url, "TOOLPOOL_TOKEN=" + httpToken, "VERSION=" + p.version}
	if p.pool != "" {
		cmd.Env = append(cmd.Env, "TOOLPOOL_POOL="+p.pool)
	}
	return startProcess(p.t, cmd)
}

// succeeds runs the orchestrator, and returns its standard output.
func (p programs) succeeds(args ...string) string {
	p.t.Helper()
	return p.start("orchestrator", args...).exits(0).stdout.String()
}

// exits runs the orchestrator, which must end with that status.
func (p programs) exits(status int, args ...string) *process {
	p.t.Helper()
	return p.start("orchestrator", args...).exits(status)
}

// worker returns once the worker is pulling calls.
func (p programs) worker() *process {
	p.t.Helper()
	w := p.start("toolworker")
	w.awaitLog(`"serving"`)
	return w
}

// workerID returns the id under which the pool lists a worker.
func (p programs) workerID(w *process) string {
	p.t.Helper()
	workers := decodeLines[protocol.WorkerInfo](p.t, p.succeeds("workers", "--json"))
	i := slices.IndexFunc(workers, func(info protocol.WorkerInfo) bool { return info.PID == w.cmd.Process.Pid })
	if i < 0 {
		p.t.Fatalf("process %d is not among the workers %+v", w.cmd.Process.Pid, workers)
	}
	return workers[i].ID
}

// serve starts the HTTP server, and returns a function that posts to it.
func (p programs) serve() (post func(path, body string) (status int, answer string)) {
	p.t.Helper()
	server := p.start("orchestrator", "serve", "--listen", "127.0.0.1:0", "--json")
	server.await("says its address", func() bool { return strings.HasSuffix(server.stdout.String(), "\n") })
	url := decodeLines[struct{ URL string }](p.t, server.stdout.String())[0].URL
	return func(path, body string) (int, string) {
		p.t.Helper()
		request, err := http.NewRequestWithContext(p.t.Context(), http.MethodPost, url+path, strings.NewReader(body))
		if err != nil {
			p.t.Fatal(err)
		}
		request.Header.Set("Authorization", "Bearer "+httpToken)
		response, err := http.DefaultClient.Do(request)
		if err != nil {
			p.t.Fatal(err)
		}
		defer response.Body.Close()
		answer, err := io.ReadAll(response.Body)
		if err != nil {
			p.t.Fatal(err)
		}
		return response.StatusCode, string(answer)
	}
}

func (p programs) info() pool.Info {
	p.t.Helper()
	return decodeLines[pool.Info](p.t, p.succeeds("pool", "--json"))[0]
}

func (p programs) wantFormat(want int) {
	p.t.Helper()
	if got := p.info().Format; got != want {
		p.t.Errorf("the pool's format is %d, want %d", got, want)
	}
}

// history returns every call and run, and the detail of the given runs and calls.
func (p programs) history(detailed ...string) string {
	p.t.Helper()
	all := p.succeeds("calls", "--json") + p.succeeds("runs", "--json")
	for _, id := range detailed {
		all += p.succeeds("show", id, "--json")
	}
	return addedFields.ReplaceAllString(all, "")
}

func decodeLines[T any](t *testing.T, lines string) (values []T) {
	t.Helper()
	for line := range strings.Lines(lines) {
		var value T
		if err := json.Unmarshal([]byte(line), &value); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		values = append(values, value)
	}
	return values
}
