package chaos

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var (
	seed   = flag.Uint64("seed", 1, "picks the calls and the faults")
	calls  = flag.Int("calls", 1500, "how many calls TestChaos makes")
	faults = flag.Int("faults", len(deck()), "how many faults strike them")
	long   = flag.Bool("long", false, "makes TestCrowdedChaos run for minutes, with every kind of fault")
)

func TestMain(m *testing.M) {
	Main()
	goleak.VerifyTestMain(m)
}

func TestChaos(t *testing.T) {
	t.Parallel()
	plan, err := NewPlan(*seed, *calls, *faults, deck())
	if err != nil {
		t.Fatal(err)
	}
	record := Run(t, plan)
	t.Logf("seed %d\n%s", *seed, Figures(record))
	if len(record.Calls) != *calls || len(record.Strikes) != *faults {
		t.Errorf("%d calls went through %d faults, want %d and %d", len(record.Calls), len(record.Strikes), *calls, *faults)
	}
	verify(t, record)
}

func TestCrowdedChaos(t *testing.T) {
	t.Parallel()
	calls, kinds, rounds, budget := 600, append(crowdedDeck(), schedulerDeck()...), 1, int64(512<<10)
	if *long {
		calls, kinds, rounds, budget = 20000, append(deck(), kinds...), 3, 4<<20
	}
	plan, err := NewPlan(*seed, calls, rounds*len(kinds), kinds)
	if err != nil {
		t.Fatal(err)
	}
	plan.Settings.MaxBytes = budget
	if !*long {
		plan.SessionIdle, plan.Settings.Replicas = lease, 1 // a second cluster beside TestChaos would starve both
	}
	for _, batch := range plan.Batches {
		if batch.Fault != nil && !*long {
			batch.Fault.Lasts = min(batch.Fault.Lasts, 2*lease)
		}
	}
	record := Run(t, plan)
	t.Logf("seed %d\n%s", *seed, Figures(record))
	if len(record.Calls) != calls || len(record.Trims) == 0 || len(record.Demands) == 0 {
		t.Errorf("%d of %d calls met %d trims and %d demands for approval", len(record.Calls), calls, len(record.Trims), len(record.Demands))
	}
	if *long && !slices.ContainsFunc(slices.Collect(maps.Values(record.Calls)), func(h *History) bool { return h.SetAside }) {
		t.Error("no call was set aside")
	}
	verify(t, record)
}

func TestKilledBrokerCostsNoSideEffect(t *testing.T) {
	t.Parallel()
	batch := Batch{Run: "payments", Fault: &Fault{Kind: KillLeader, After: 50 * time.Millisecond, Lasts: time.Second}}
	for n := range 400 { // more than the workers have slots, so some are queued, some running and some done
		in := input{Item: n, Takes: time.Duration(n%50) * 10 * time.Millisecond}
		batch.Calls = append(batch.Calls, in.call(fmt.Sprint("call_", n), Pay))
	}
	record := Run(t, Plan{Batches: []Batch{batch}})
	verify(t, record)
	successes, executions, spanned := 0, 0, false
	for _, h := range record.Calls {
		if len(h.Seen) > 0 && h.Seen[0].Status == protocol.StatusOK {
			successes++
			spanned = spanned || h.Events[len(h.Events)-1].Time.After(record.Strikes[0].From)
		}
		executions += len(h.Ledger)
	}
	if successes != 400 || executions != 400 || !spanned {
		t.Errorf("%d successes and %d executions, want 400 of each; some ended after the kill: %t", successes, executions, spanned)
	}
}

func TestCancelledBacklogStaysQueued(t *testing.T) {
	t.Parallel()
	batch := Batch{Run: "payments", Fault: &Fault{Kind: CancelBatch, After: time.Second}}
	for n := range 1000 { // four times as many as the workers have slots, and none ends by itself
		batch.Calls = append(batch.Calls, input{Item: n, Takes: time.Minute}.call(fmt.Sprint("call_", n), Pay))
	}
	verify(t, Run(t, Plan{Batches: []Batch{batch}}))
}

func TestSeedDecidesThePlan(t *testing.T) {
	plan := func(seed uint64) Plan {
		plan, err := NewPlan(seed, 1000, len(deck()), append(deck(), schedulerDeck()...))
		if err != nil {
			t.Fatal(err)
		}
		return plan
	}
	if one, again, other := plan(1), plan(1), plan(2); !reflect.DeepEqual(one, again) || reflect.DeepEqual(one, other) {
		t.Error("plans must be the same exactly when their seeds are")
	}
}

// verify shows the first few calls that broke each rule, and leaves among the artifacts all their histories, and those of their keys.
func verify(t testing.TB, record Record) {
	t.Helper()
	broken, evidence := map[Rule]int{}, record
	evidence.Calls = map[protocol.Key]*History{}
	lines := linesOf(record)
	for _, v := range Check(record) {
		evidence.Calls[v.Key] = record.Calls[v.Key]
		for _, other := range lines[record.Calls[v.Key].serialKey()] {
			evidence.Calls[other.key] = record.Calls[other.key]
		}
		if broken[v.Rule]++; broken[v.Rule] <= 2 {
			history, _ := json.Marshal(record.Calls[v.Key])
			t.Logf("%s: %s\n%s", v.Key, v.Rule, history)
		}
	}
	for rule, count := range broken {
		t.Errorf("%d times, %s", count, rule)
	}
	data, err := json.MarshalIndent(evidence, "", " ")
	if err == nil {
		err = os.WriteFile(filepath.Join(t.ArtifactDir(), "violations.json"), data, 0o600)
	}
	if err != nil {
		t.Error(err)
	}
}
