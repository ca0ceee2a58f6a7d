package orchestrator_test

import (
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"golang.org/x/sys/unix"

	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
)

// failWrites makes a process's every write to a file fail, as on a full disk, until mend is called.
func failWrites(t *testing.T, pid int) (mend func()) {
	var before unix.Rlimit
	limit := func(to, from *unix.Rlimit) {
		if err := unix.Prlimit(pid, unix.RLIMIT_FSIZE, to, from); err != nil {
			t.Fatal(err)
		}
	}
	limit(nil, &before)
	limit(&unix.Rlimit{Max: before.Max}, nil)
	return func() { limit(&before, nil) }
}

func (s served) awaitSpace(readyz, gauge string) {
	s.t.Helper()
	eventually(s.t, "/readyz says "+readyz, func() bool {
		return strings.Contains(s.text("GET", "/readyz", ""), readyz) &&
			strings.Contains(s.text("GET", "/metrics", ""), `toolpool_broker_full{pool="default"} `+gauge)
	})
}

func TestTheEmbeddedBrokerRecoversFromAFullDisk(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools)
	f.run(0, "pool", "--lease", "1s")
	server := f.serve()
	caller := f.start("call", "--config", "/dev/null", "gate", `{"name": "a"}`)
	f.awaitLedger(1)

	mend := failWrites(t, server.cmd.Process.Pid)
	f.write("a", "")
	server.awaitSpace("its disk is full", "1")
	server.says("its disk is full", "file too large")
	f.run(0, "calls").prints("gate")
	mend()

	caller.exits(0).prints("passed a")
	server.awaitSpace("ok\n", "0")
	if ran := f.ledger(); len(ran) != 1 {
		t.Errorf("the tool ran as %v", ran)
	}
}

func TestAServerWhoseDiskWasFullIsNamedUntilItIsRestarted(t *testing.T) {
	t.Parallel()
	broker := natsproc.Start(t)
	f := newFolder(t, ledgerTools, "NATS_URL="+broker.URL)
	f.run(0, "pool", "--lease", "1s")
	server, worker := f.serve(), served{process: f.worker("--listen", "127.0.0.1:0")}
	address := gjson.Get(worker.stderr.String(), `..#(message=="listening").address`).Str
	worker.banner = gjson.Parse(`{"url": "http://` + address + `"}`)
	caller := f.start("call", "gate", `{"name": "a"}`)
	f.awaitLedger(1)

	mend := failWrites(t, broker.PID())
	f.write("a", "")
	f.run(1, "call", "note", `{"name": "b"}`).says("its disk is full")
	mend()
	for _, program := range []served{server, worker} {
		program.awaitSpace("its disk is full", "1")
		program.says("its disk is full")
	}

	broker.Restart()
	caller.exits(0).prints("passed a")
	server.awaitSpace("ok\n", "0")
	worker.awaitSpace("ok\n", "0")
	if ran := f.ledger(); len(ran) != 1 {
		t.Errorf("the tools ran as %v", ran)
	}
}
