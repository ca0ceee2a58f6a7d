package orchestrator_test

import (
	"fmt"
	"net/http"
	"os"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// outsideBroker starts a broker, and returns the variable that names it.
func outsideBroker(t *testing.T) string { return "NATS_URL=" + natstest.Start(t).URL }

func TestFleetSharesCallsAndCache(t *testing.T) {
	t.Parallel()
	redis := redistest.Start(t)
	config := ledgerTools + "    concurrency: 16\n  echo: {description: Echo., command: [cat], effect: read_only, cache: 1h}\n"
	f := newFolder(t, config, outsideBroker(t), "REDIS_URL="+redis.URL+"?read_timeout=30s")
	f.run(1, "call", "echo").prints("no worker has joined") // with a broker named, none starts in process
	first := f.worker()
	f.run(0, "call", "echo", "--json").prints(`"cached":false`)
	first.signal(syscall.SIGTERM).exits(0)
	for range 4 {
		f.worker()
	}
	f.run(0, "call", "echo", "--json").prints(`"cached":true`)
	if workers := jsonLines[protocol.WorkerInfo](t, &f.run(0, "workers", "--json").stdout); len(workers) != 4 {
		t.Errorf("%d workers are listed, want 4", len(workers))
	}

	f.write("calls.jsonl", strings.Repeat(`{"name": "gate", "args": {"name": "open"}}`+"\n", 64))
	batch := f.start("call", "--file", "calls.jsonl", "--json")
	f.awaitLedger(64) // all at once
	f.write("open", "")
	shares := map[string]int{}
	for _, result := range jsonLines[protocol.Result](t, &batch.exits(0).stdout) {
		shares[result.Worker]++
	}
	if len(shares) != 4 {
		t.Errorf("the workers' shares are %v", shares)
	}

	redis.Kill()
	f.run(0, "call", "echo", `{"redis": "gone"}`).prints("gone")
}

func TestUnreachableBroker(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	server.Stop()
	f, address := newFolder(t, ledgerTools), strings.TrimPrefix(server.URL, "nats://")
	for _, p := range []*process{f.command("orchestrator", "tools"), f.command("toolworker")} {
		p.cmd.Args = append(p.cmd.Args, "--nats", "nats://me:hunter2@"+address)
		if said := p.start().exits(2).says(address).stderr.String(); strings.Contains(said, "hunter2") {
			t.Errorf("the password is shown: %s", said)
		}
	}
}

func TestWorkerDrains(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools, outsideBroker(t))
	worker := f.worker("--listen", "127.0.0.1:0")
	address := regexp.MustCompile(`"address":"([^"]+)"`).FindStringSubmatch(worker.stderr.String())[1]
	answers := func(path string, status int) {
		t.Helper()
		client := http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
		eventually(t, fmt.Sprint(path, " gives ", status), func() bool {
			response, err := client.Get("http://" + address + path)
			return err == nil && response.Body.Close() == nil && response.StatusCode == status
		})
	}
	answers("/readyz", http.StatusOK)
	call := f.start("call", "gate", `{"name": "a"}`)
	f.awaitLedger(1)

	worker.signal(syscall.SIGTERM).says(`"draining"`)
	answers("/readyz", http.StatusServiceUnavailable)
	answers("/healthz", http.StatusOK)
	f.write("a", "")
	call.exits(0).prints("passed a")
	jsonLines[map[string]any](t, &worker.exits(0).says(`"outcome":"ok"`).stderr)
}

func TestDrainIsCutShort(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools, outsideBroker(t))
	for i, flags := range [][]string{nil, {"--drain-timeout", "0"}} {
		worker := f.worker(flags...)
		call := f.start("call", "gate", `{"name": "never"}`, "--json")
		f.awaitLedger(i + 1)
		if worker.signal(syscall.SIGTERM).says(`"draining"`); flags == nil {
			worker.signal(syscall.SIGTERM)
		}
		worker.exits(0)
		call.exits(1).prints(`"kind":"outcome_unknown"`)
	}
}

func TestInterruptedCallDrainsAndAttaches(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	call := f.start("call", "gate", `{"name": "a"}`, "--pool", "shop")
	f.awaitLedger(1)
	call.signal(os.Interrupt).says("gate is still running", "Waiting for 1 call", "Ctrl-C again")
	f.write("a", "")
	id := regexp.MustCompile(`orchestrator cancel (\w+) --pool shop`).FindStringSubmatch(call.exits(130).stderr.String())[1]
	f.run(0, "call", "gate", `{"name": "a"}`, "--pool", "shop", "--id", id).prints("passed a")
	if ran := f.ledger(); len(ran) != 1 {
		t.Errorf("%v ran, want one execution", ran)
	}
}

func TestCommandsShareADataFolder(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.write("other.yaml", "builtins: [current_time]")
	holder := f.worker("--config", "other.yaml")
	slow := f.start("call", "gate", `{"name": "a"}`)
	f.awaitLedger(1)
	f.run(0, "call", "current_time") // only the toolworker has it

	var quick []*process
	for i := range 4 {
		quick = append(quick, f.start("call", "calculator", fmt.Sprintf(`{"expression": "%d+100"}`, i)))
	}
	holder.signal(syscall.SIGTERM).exits(0)
	for i, p := range quick {
		p.exits(0).prints(fmt.Sprint(i + 100))
	}
	f.write("a", "")
	slow.exits(0).prints("passed a")
}

func TestClosedStdoutEndsABatchQuietly(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.write("calls.jsonl", strings.Repeat(`{"name": "calculator", "args": {"expression": "1"}}`+"\n", 2000))
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	reader.Close()
	defer writer.Close()
	batch := f.command("orchestrator", "call", "--file", "calls.jsonl", "--json", "--window", "16")
	batch.cmd.Stdout = writer
	batch.start().exits(128 + int(syscall.SIGPIPE))
	if workers := f.run(0, "workers", "--json").stdout.String(); workers != "" {
		t.Errorf("its worker did not retire: %s", workers)
	}
}
