package cli_test

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/testing/mcptest"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

func TestMain(m *testing.M) {
	mcptest.Main()
	goleak.VerifyTestMain(m)
}

func TestAChangedToolListCostsNoRunningCall(t *testing.T) {
	broker := natstest.Start(t)
	p := pooltest.Open(t, broker)
	w, err := new(cli.Process).NewWorker(broker.Connect(t), &config.Config{Servers: []mcptool.Server{
		{Name: "broken", Command: os.Args[:1], Env: map[string]string{mcptest.Variable: "broken"}},
		{Name: "good", Command: os.Args[:1], Env: map[string]string{mcptest.Variable: "on"}},
	}}, cli.WorkerOptions{})
	if err != nil {
		t.Fatal(err)
	}
	stop, err := w.Start(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	defer func() {
		if err := stop(); err != nil {
			t.Error(err)
		}
	}()
	call := func(name string) protocol.Result {
		result, err := p.Call(t.Context(), pooltest.ToolCall(name, "{}"), pool.Options{})
		if err != nil || result.Error != nil {
			t.Errorf("%s gave %s, %v", name, result.Content, err)
		}
		return result
	}
	await := func(holds func() bool) {
		for !holds() {
			time.Sleep(10 * time.Millisecond)
		}
	}

	waited := make(chan protocol.Result, 1)
	go func() { waited <- call("wait") }()
	await(func() bool { return w.Busy() > 0 })
	first := call("grow").Worker
	await(func() bool {
		specs, _ := p.Specs(t.Context())
		return slices.ContainsFunc(specs, func(s protocol.ToolSpec) bool { return s.Name == "grown" })
	})
	if second := call("grown").Worker; second == first {
		t.Errorf("%s served both sets of tools", first)
	}
	call("release")
	if r := <-waited; r.Content != "waited" || r.Attempts != 1 {
		t.Errorf("the call that was running gave %+v", r)
	}
	await(func() bool {
		workers, _ := p.Workers(t.Context())
		return len(workers) == 1 && workers[0].ID != first
	})
	if err := w.Ready(); err == nil || !strings.Contains(err.Error(), "MCP server broken is down") || strings.Contains(err.Error(), "good") {
		t.Errorf("with one server that never started, Ready gave %v", err)
	}
}
