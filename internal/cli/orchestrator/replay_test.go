package orchestrator_test

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// priceWorker is a user's worker program. It has the price of the item $BUG wrong.
func priceWorker() {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	price := tools.New("price", "Look up a price.", func(_ context.Context, in struct {
		N int `json:"n"`
	}) (map[string]any, error) {
		if fmt.Sprint(in.N) == os.Getenv("BUG") {
			in.N++
		}
		return map[string]any{"cents": in.N, "checked_at": time.Now()}, nil
	}, tools.ReadOnly())
	conn, err := broker.Connect(ctx, os.Getenv("NATS_URL"))
	if err != nil {
		panic(err)
	}
	w, err := worker.New(conn, worker.Config{Tools: []*tools.Tool{price}})
	if err == nil {
		err = w.Run(ctx)
	}
	if err != nil {
		panic(err)
	}
}

func numberedCalls(tool string, n int) string {
	var file strings.Builder
	for i := range n {
		fmt.Fprintf(&file, `{"name": %q, "args": {"n": %d}}`+"\n", tool, i)
	}
	return file.String()
}

func TestTheCIRecipeNamesTheOneChangedCallOfAThousand(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../../../docs/history.md")
	if err != nil {
		t.Fatal(err)
	}
	recipe := regexp.MustCompile("(?s)```sh\n(# check.sh.*?)```").FindSubmatch(page)[1]

	production := natstest.Start(t)
	f := newFolder(t, "", "NATS_URL="+production.URL)
	f.command("price-worker").start()
	eventually(t, "the worker is up", func() bool { return f.run(0, "workers", "--json").stdout.String() != "" })
	pooltest.Serve(t, production, pooltest.NewProbe("refund", nil).Tool)
	f.write("calls.jsonl", numberedCalls("price", 1000)+numberedCalls("refund", 1))
	f.run(0, "call", "--file", "calls.jsonl", "--id", "r")
	recording := f.run(0, "calls", "--run", "r", "--tool", "price", "--json").stdout.String()

	for bug, want := range map[string][]string{"none": nil, "617": {"r.0.617"}} {
		ci := newFolder(t, "", "NATS_URL="+natstest.Start(t).URL, "BUG="+bug)
		ci.write("recording.jsonl", recording)
		check := ci.command("sh", "-c", string(recipe), "check.sh", "price-worker").start().exits(len(want))
		output := check.stdout.String() + check.stderr.String()
		if named := regexp.MustCompile(`\br\.0\.\d+`).FindAllString(output, -1); !slices.Equal(named, want) {
			t.Errorf("the check names %v, want %v:\n%s", named, want, output)
		}
		check.says("Replayed 1,000 calls")
	}
	f.run(0, "replay", "--run", "r", "--diff", "--ignore", "checked_at").says("1000 unchanged, 1 skipped")
}

func TestAKilledReplayLeavesNoConsumerAndTheOriginalsAsTheyWere(t *testing.T) {
	t.Parallel()
	server := natstest.Start(t)
	f := newFolder(t, "", "NATS_URL="+server.URL)
	old := pooltest.Serve(t, server, pooltest.NewProbe("lookup", nil, tools.ReadOnly()).Tool)
	f.write("calls.jsonl", numberedCalls("lookup", 50))
	f.run(0, "call", "--file", "calls.jsonl", "--id", "r")
	before := f.run(0, "calls", "--run", "r", "--json").stdout.String()
	if err := old.Stop(); err != nil {
		t.Fatal(err)
	}
	hung := pooltest.Blocker("lookup", tools.ReadOnly())
	pooltest.Serve(t, server, hung.Tool)

	follow := f.start("calls", "--follow").prints("r.0.49")
	replay := f.start("replay", "--window", "8")
	hung.AwaitRuns(t, 8)
	replay.kill()
	follow.kill()
	js, err := jetstream.New(server.Connect(t))
	if err != nil {
		t.Fatal(err)
	}
	if account, err := js.AccountInfo(t.Context()); err != nil || account.Consumers != 1 {
		t.Errorf("got %+v and %v, want only the tool's own consumer", account, err)
	}
	if after := f.run(0, "calls", "--run", "r", "--json").stdout.String(); after != before {
		t.Errorf("the originals were\n%s\nand are\n%s", before, after)
	}
}

func TestAnInterruptedReplayNamesItsUnfinishedCalls(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t)
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	hung := pooltest.Blocker("lookup", tools.ReadOnly())
	fleet.Register(hung.Tool)
	f.run(0, "call", "lookup", "--id", "r", "--detach")
	f.run(0, "cancel", "r")
	if page := f.run(0, "show", "r.0.0").stdout.String(); strings.Contains(page, "\nRan ") {
		t.Errorf("a call that never ran shows as\n%s", page)
	}
	fleet.Serve(hung.Tool)
	replay := f.start("replay", "r.0.0")
	hung.AwaitRuns(t, 1)
	replay.signal(os.Interrupt).exits(130).says("lookup is still running", "To cancel: orchestrator cancel ")
}

func TestAReplayOfWritesRefusesAnEmptyFlag(t *testing.T) {
	t.Parallel()
	server, pay := natstest.Start(t), pooltest.NewProbe("pay", nil)
	pooltest.Serve(t, server, pay.Tool)
	f := newFolder(t, "", "NATS_URL="+server.URL)
	f.run(0, "call", "pay", "{}")
	for _, flag := range []string{"--run", "--tool", "--status", "--state", "--kind", "--file", "--to-pool"} {
		f.run(2, "replay", "--allow-writes", flag, "").says(flag + " is empty")
	}
	pay.WantRuns(t, 1)
	f.run(0, "replay", "--allow-writes", "--tool", "pay", "--redis", "")
	pay.WantRuns(t, 2)
}
