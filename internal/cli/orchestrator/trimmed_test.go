package orchestrator_test

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// wantNote runs a command, whatever its status, and checks what it says on stderr.
func wantNote(t *testing.T, f *folder, command, want string) {
	t.Helper()
	p := f.start(strings.Fields(command)...)
	<-p.exited
	if said := p.stderr.String(); !strings.Contains(said, want) {
		t.Errorf("%s says %q, want %q", command, said, want)
	}
}

func TestCommandsSayWhatACrowdedPoolHasTrimmed(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t, protocol.Settings{MaxBytes: 256 << 10, Lease: 500 * time.Millisecond})
	fleet.Serve(pooltest.NewProbe("echo", nil).Tool, pooltest.NewProbe("refund", nil, tools.Approval()).Tool)
	fleet.Do("echo", `{}`, pool.Options{Run: "whole"})
	_, err := fleet.CallAll(fleet.Ctx, append(pooltest.Calls("echo", 3), pooltest.ToolCall("refund", `{}`)), pool.Options{Run: "part"})
	fleet.Must(err)
	for _, key := range []protocol.Key{"whole.0.0", "part.0.0", "part.0.1", "part.0.2"} {
		pooltest.Eventually(t, string(key)+" is trimmed", func() bool {
			_, err := fleet.CallAll(fleet.Ctx, pooltest.Calls("echo", 20), pool.Options{})
			fleet.Must(err)
			_, err = fleet.Store().Calls.Outline(fleet.Ctx, key)
			return errors.Is(err, store.ErrNotFound)
		})
	}
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	for want, commands := range map[string][]string{
		"it was made and has ended, and the crowded pool has trimmed it": {
			"show whole", "show whole.0.0", "calls --run whole", "replay part.0.1", "cancel whole", "cancel whole.0.0", "approve whole.0.0",
		},
		"has trimmed 3 calls of part": {"show part", "calls --run part", "replay --run part --dry-run"},
		"history up to ":              {"replay --status error", "calls --status error", "calls --json", "replay --dry-run"},
		"mistyped":                    {"cancel whole.0.1", "show other"},
	} {
		for _, command := range commands {
			wantNote(t, f, command, want)
		}
	}
}

func TestCommandsSayThatARunHasExpired(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t, protocol.Settings{RunRetention: time.Second})
	fleet.Serve(pooltest.NewProbe("echo", nil).Tool)
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	f.write("script.yaml", "turns: [{calls: [{id: a, name: echo}]}, {say: Done.}]")
	const run = "run Go. --id old --model script:script.yaml"
	f.run(0, strings.Fields(run)...)
	pooltest.Eventually(t, "the run has expired", func() bool {
		_, err := fleet.Store().Runs.Get(fleet.Ctx, "old")
		return errors.Is(err, store.ErrNotFound)
	})
	wantNote(t, f, "resume old", "has expired")
	wantNote(t, f, run, "is no longer stored: use another id")
}

func TestAnEmbeddedPoolShowsADroppedTool(t *testing.T) {
	t.Parallel()
	const stays = "tools:\n  stays: {description: d, command: [echo]}\n"
	f := newFolder(t, stays+"  goes: {description: d, command: [echo]}\n")
	f.write("new.yaml", stays)
	f.worker().signal(os.Interrupt).exits(0)
	f.worker("--config", "new.yaml")
	f.run(0, "tools", "--json").prints(`"dropped":true`)
}
