package console_test

import (
	"fmt"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func nameWhatABacklogWaitsFor(t *testing.T, s scene) {
	backlog := func(tool *pooltest.Probe, opts pool.Options) {
		s.fleet.Serve(tool.Tool)
		t.Cleanup(tool.Release)
		opts.Run, opts.Detach = tool.Tool.Spec().Name, true
		_, err := s.fleet.CallAll(s.fleet.Ctx, pooltest.Calls(opts.Run, 3), opts)
		s.fleet.Must(err)
		tool.AwaitRuns(t, 1)
	}
	backlog(pooltest.Blocker("capped", tools.Concurrency(1), tools.FleetConcurrency(1)), pool.Options{})
	backlog(pooltest.Blocker("keyed", tools.Serial("ledger")), pool.Options{Priority: protocol.PriorityHigh})
	s.see(`tr:has(a[href$="tool=capped"]) .reason`, "for the tool's fleet_concurrency limit")
	s.see(`tr:has(a[href$="tool=capped"]) .badge`, "limited")
	s.see(`tr:has(a[href$="tool=keyed"]) .reason`, "2 wait for an earlier call with the same serial key")
	s.see(".tile", "more workers would not help")

	backlog(pooltest.Blocker("narrow", tools.Concurrency(1)), pool.Options{})
	s.see(".tile", "add workers for narrow")
	s.see(`tr:has(a[href$="tool=narrow"]) .badge`, "all busy")

	s.visit("calls/keyed.0.2")
	s.see("p.note", "It waits for an earlier call with the same serial key, or of its session.")
	s.see("dd", "ledger")
	s.see("dd", "high")
	for _, reason := range protocol.Reasons() {
		s.want(fmt.Sprintf(`(await import('/console/waits.js')).explain(%q)`, reason), reason.Explain())
		s.want(fmt.Sprintf(`(await import('/console/waits.js')).needsWorkers(%q)`, reason), fmt.Sprint(reason.NeedsWorkers()))
	}
}
