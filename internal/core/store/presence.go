package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// workerRecord is a heartbeat. A driver's has no Info.
type workerRecord struct {
	header
	// Format is the newest that the program knows. The first release does not say.
	Format int `json:"format,omitempty"`
	// Info is nil once the worker has stopped.
	Info *protocol.WorkerInfo `json:"worker,omitempty"`
	// Specs says which spec the worker has of each of its tools.
	Specs map[string]Declared `json:"specs,omitempty"`
	Hosts []Host              `json:"hosts,omitempty"`
}

// Announce says that a worker is alive, for a lease.
func (s Presence) Announce(ctx context.Context, info protocol.WorkerInfo, specs map[string]Declared, hosts ...Host) error {
	return s.putValue(ctx, "worker."+info.ID, &workerRecord{Format: NewestFormat, Info: &info, Specs: specs, Hosts: hosts})
}

// Retire says that a worker has stopped. It is a write, since workers may not purge.
func (s Presence) Retire(ctx context.Context, id string) error {
	return s.putValue(ctx, "worker."+id, &workerRecord{})
}

// alive returns the names, such as worker.ID, that match a pattern and were heard from within a
// lease, and the sequence of the latest heartbeat. It takes one round trip.
func (s *link) alive(ctx context.Context, pattern string) (names []string, last uint64, _ error) {
	state, err := s.state(ctx, workers, s.prefix+pattern)
	for subject := range state.Subjects {
		names = append(names, strings.TrimPrefix(subject, s.prefix))
	}
	return names, state.Last, err
}

// WorkerIDs returns the ids of the live workers, and of those that stopped within a lease.
func (s Presence) WorkerIDs(ctx context.Context) ([]string, error) {
	ids, _, err := s.alive(ctx, "worker.*")
	for i := range ids {
		ids[i] = strings.TrimPrefix(ids[i], "worker.")
	}
	return ids, err
}

// AnnounceDriver says that a process is driving a run, for a lease.
func (s Presence) AnnounceDriver(ctx context.Context, run string) error {
	return s.putValue(ctx, "driver."+run, &workerRecord{Format: NewestFormat})
}

// Outdated names the live workers, and the drivers of runs, that do not know NewestFormat.
// Before it says that there are none, it gives a driver that has just begun the time to announce itself.
func (s Presence) Outdated(ctx context.Context) ([]string, error) {
	if names, err := s.outdatedNow(ctx); err != nil || len(names) > 0 {
		return names, err
	}
	written, err := s.state(ctx, runs, "")
	if err == nil {
		err = sleep.For(ctx, written.LastTime.Add(s.Settings().Lease/2).Sub(s.Now()))
	}
	if err != nil {
		return nil, err
	}
	return s.outdatedNow(ctx)
}

func (s Presence) outdatedNow(ctx context.Context) (names []string, _ error) {
	all, _, err := s.alive(ctx, "*.*")
	for _, name := range all {
		var record workerRecord
		msg, err := s.get(ctx, workers, query{Last: s.prefix + name})
		if err != nil && !errors.Is(err, ErrNotFound) {
			return nil, err
		}
		if err != nil || decode(msg.Data, &record) != nil || record.Format >= NewestFormat {
			continue
		}
		if record.Info != nil {
			names = append(names, "worker "+record.Info.ID)
		} else if run, isDriver := strings.CutPrefix(name, "driver."); isDriver {
			if last, err := s.store.Runs.LastStep(ctx, run); err != nil || cmp.Or(last.Status, protocol.RunRunning) == protocol.RunRunning {
				names = append(names, "the driver of run "+run)
			}
		}
	}
	slices.Sort(names)
	return names, err
}
