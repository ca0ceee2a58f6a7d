package orchestrator_test

import (
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"
)

// served is a running `orchestrator serve`.
type served struct {
	*process
	banner gjson.Result
	token  string
}

func (f *folder) serve(args ...string) served {
	f.t.Helper()
	p := f.start(append([]string{"serve", "--json", "--listen", "127.0.0.1:0"}, args...)...).prints("}\n")
	token, _ := os.ReadFile(filepath.Join(f.dir, ".toolpool", "http-token"))
	return served{p, gjson.Parse(p.stdout.String()), strings.TrimSpace(string(token))}
}

func (s served) ask(method, path, body string) gjson.Result {
	s.t.Helper()
	return gjson.Parse(s.text(method, path, body))
}

func (s served) text(method, path, body string) string {
	s.t.Helper()
	req, err := http.NewRequestWithContext(s.t.Context(), method, s.banner.Get("url").Str+path, strings.NewReader(body))
	if err != nil {
		s.t.Fatal(err)
	}
	req.Close = true
	req.Header.Set("Authorization", "Bearer "+s.token)
	response, err := http.DefaultClient.Do(req)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return string(text)
}

func TestServeGoesOnWithItsRunsAfterAKill(t *testing.T) {
	f := newFolder(t, ledgerTools+`agent: {model: "script:script.yaml"}`)
	f.write("script.yaml", `turns: [{calls: [{id: a, name: refund, args: {name: one}}]}, {say: "{{result a}}"}]`)
	f.run(0, "pool", "--lease", "1s")
	first := f.serve()
	first.ask("POST", "/v1/runs", `{"id": "r", "prompt": "Refund it."}`)
	eventually(t, "the call is held", func() bool { return first.ask("GET", "/v1/calls/r.0.0", "").Get("state").Str == "held" })
	first.kill()

	second := f.serve()
	second.ask("POST", "/v1/calls/r.0.0/approve", "")
	eventually(t, "the run has answered", func() bool {
		return strings.HasPrefix(second.ask("GET", "/v1/runs/r", "").Get("answer").Str, "noted one")
	})
	second.signal(syscall.SIGTERM).exits(0)
	if ledger := f.ledger(); len(ledger) != 1 || second.token != first.token {
		t.Errorf("the ledger is %v, and the tokens are %q and %q", ledger, first.token, second.token)
	}
	if output := second.stdout.String() + second.stderr.String(); strings.Contains(output, second.token) {
		t.Errorf("the token is in the output:\n%s", output)
	}
}

func TestServeLetsWorkersJoinWithAnotherToken(t *testing.T) {
	s := newFolder(t, ledgerTools, "TOOLPOOL_TOKEN=for-http").serve("--no-worker", "--nats-listen", "127.0.0.1:0", "--pool", "far")
	s.token = "for-http"
	if workers := s.ask("GET", "/v1/workers", "").Get("workers").Raw; workers != "[]" {
		t.Errorf("the workers are %s", workers)
	}
	command := strings.Fields(s.banner.Get("worker_command").Str)
	variable, args := command[0], command[2:]
	newFolder(t, ledgerTools, "NATS_TOKEN=for-http").command("toolworker", args...).start().exits(2).says("NATS_TOKEN")
	newFolder(t, ledgerTools, variable).worker(args...)
	if answer := s.ask("POST", "/v1/calls", `{"name": "calculator", "args": {"expression": "15*8"}}`); answer.Get("results.0.content").Str != "120" {
		t.Errorf("got %s", answer)
	}
	s.token = strings.TrimPrefix(variable, "NATS_TOKEN=")
	if answer := s.ask("GET", "/v1/tools", ""); answer.Get("error.kind").Str != "unauthorized" {
		t.Errorf("the broker's token gets %s", answer)
	}
}

func TestServeNamesAMistake(t *testing.T) {
	f := newFolder(t, ledgerTools)
	running := f.serve()
	f.run(2, "serve", "--listen", strings.TrimPrefix(running.banner.Get("url").Str, "http://")).says("free HOST:PORT")
	f.run(2, "serve", "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0").says("--nats-listen")
	f.run(2, "serve", "--listen", "127.0.0.1:0", "--nats-listen", "127.0.0.1:0", "--nats", "unused").says("names another")
	f.run(2, "serve", "--listen", "127.0.0.1:0", "--model", "script:missing.yaml").says("missing.yaml")
	newFolder(t, ledgerTools, "TOOLPOOL_TOKEN=two words").run(2, "serve", "--listen", "127.0.0.1:0").says("TOOLPOOL_TOKEN", "one word")
}
