package orchestrator_test

import (
	"errors"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestToolsSaysHowADeployLeftEachTool(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t, protocol.Settings{Lease: time.Minute})
	tool := func(name string, opts ...tools.Option) *tools.Tool { return pooltest.NewProbe(name, nil, opts...).Tool }
	fleet.Register(tool("shared"), tool("gone"), tool("gone2"), tool("gone3"))
	fleet.Register(tool("shared"), tool("search"), tool("legacy"))
	fleet.Serve(tool("shared"), tool("search"), tool("browse", tools.ReadyWhen(func() error { return errors.New("it crashed") })))
	fleet.Serve(tool("search", tools.ReadOnly()))

	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	table := f.run(0, "tools").stdout.String()
	for name, state := range map[string]string{
		"shared": "served", "gone": "no worker", "legacy": "dropped", "browse": "unavailable", "search": "workers disagree",
	} {
		if !regexp.MustCompile(`(?m)^` + name + ` +\w+ +` + state + ` `).MatchString(table) {
			t.Errorf("%s is not shown as %s:\n%s", name, state, table)
		}
	}
	f.run(0, "tools", "--json").prints(`"dropped":true`, `"unavailable":"it crashed"`, `"disagree":true`)
}

func TestRunShowsARetryThatADrainLeftRoomFor(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t)
	job := pooltest.Blocker("job", tools.Idempotent(), tools.Retry(protocol.RetryPolicy{Attempts: 1}))
	old := fleet.Start(worker.Config{Tools: []*tools.Tool{job.Tool}, DrainTimeout: time.Millisecond})
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	f.write("script.yaml", "turns: [{calls: [{id: a, name: job}]}, {say: Done.}]")
	run := f.start("run", "Go.", "--model", "script:script.yaml")
	job.AwaitRuns(t, 1)
	fleet.Must(old.Stop())
	job.Release()
	fleet.Serve(job.Tool)
	if said := run.exits(0).stderr.String(); !strings.Contains(said, "↻ job: try 1 failed") {
		t.Errorf("the retry is not shown:\n%s", said)
	}
}
