package runner

import (
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// absentChecks is how many checks in a row must miss a driver. Time alone would not do, as it passes while a broker is frozen.
const absentChecks = 5

// absence is a row of checks that missed a run's driver, all on one connection and at one step.
type absence struct {
	since       time.Time
	checks      int
	step        uint64
	reconnected <-chan struct{}
}

// confirmedStatus is a run's status, but calls it running until its driver has been missed for a lease
// on a broker that answers. After an outage every driver's presence has lapsed, and a live one needs time to renew it.
func (t *takeover) confirmedStatus(run *store.Run) (protocol.RunStatus, error) {
	before, _ := t.missing.LoadAndDelete(run.ID)
	reconnected := t.store.Reconnected()
	last, err := t.store.Runs.LastStep(t.ctx, run.ID)
	if err != nil {
		return "", err
	}
	status, err := t.store.Runs.Status(t.ctx, run, last)
	if err != nil || status != protocol.RunInterrupted || last.Status == protocol.RunInterrupted { // its driver said so itself
		return status, err
	}
	a, _ := before.(absence)
	if a.reconnected != t.store.Reconnected() || a.step != last.Seq || t.store.HeartbeatsInDoubt() {
		a = absence{since: time.Now(), step: last.Seq, reconnected: reconnected}
	}
	a.checks++
	if a.checks >= absentChecks && time.Since(a.since) >= t.store.Settings().Lease {
		return status, nil
	}
	t.missing.Store(run.ID, a)
	return protocol.RunRunning, nil
}
