package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Roster is a snapshot of the live workers. It must not be changed.
type Roster struct {
	Workers map[string]protocol.WorkerInfo
	// Specs has what each worker declares, by its id and then by tool.
	Specs map[string]map[string]Declared
	// Hosts has the sessions of each worker, by its id.
	Hosts map[string][]Host
	// Read is when the snapshot was taken.
	Read time.Time

	// inDoubt says that live workers may be missing, as the broker has lately been out of space.
	inDoubt     bool
	seq         uint64
	reconnected <-chan struct{}
}

// Serving counts the workers that serve a tool.
func (r *Roster) Serving(tool string) (n int) {
	for _, worker := range r.Workers {
		if _, serves := worker.Tools[tool]; serves {
			n++
		}
	}
	return n
}

// Capacity counts the slots of the workers that take a tool's calls, and reports whether those that have run it find it quick.
func (r *Roster) Capacity(tool string) (slots int, quick bool) {
	slow := false
	for _, worker := range r.Workers {
		if has, serves := worker.Tools[tool]; serves && !worker.Draining {
			slots += min(has.Total, cmp.Or(worker.Slots, has.Total))
			quick, slow = quick || has.Quick, slow || !has.Quick && has.Busy > 0
		}
	}
	return slots, quick && !slow
}

// Host returns the host with an id, or nil if no live worker has it, and whether one that has it serves a tool.
func (r *Roster) Host(id, tool string) (found *Host, serves bool) {
	for name, worker := range r.Workers {
		if i := slices.IndexFunc(r.Hosts[name], func(host Host) bool { return host.ID == id }); i >= 0 {
			_, has := worker.Tools[tool]
			found, serves = &r.Hosts[name][i], serves || has
		}
	}
	return found, serves
}

// Allows reports whether some worker has a tool and does not deny it, though it may be unable to run it now.
func (r *Roster) Allows(tool string) bool {
	for _, worker := range r.Workers {
		_, serves := worker.Tools[tool]
		if (serves || worker.Unavailable[tool] != "") && !slices.Contains(worker.Denied, tool) {
			return true
		}
	}
	return false
}

// Unserved reports whether a tool has no worker and may not wait for one. why is the reason of a
// worker that has the tool but cannot run it now, if there is one.
func (r *Roster) Unserved(tool string, catalog *Catalog) (unserved bool, why string) {
	for _, worker := range r.Workers {
		why = max(why, worker.Unavailable[tool])
	}
	return r.Serving(tool) == 0 && !catalog.Tools[tool].OnDemand && !r.inDoubt, why
}

// Roster returns a snapshot no older than maxAge.
func (s Presence) Roster(ctx context.Context, maxAge time.Duration) (*Roster, error) {
	known := s.roster.Load()
	if known != nil && time.Since(known.Read) < maxAge {
		return known, nil
	}
	next := &Roster{Workers: map[string]protocol.WorkerInfo{}, Specs: map[string]map[string]Declared{}, Hosts: map[string][]Host{}, Read: time.Now(), reconnected: s.Reconnected()}
	if known == nil || known.reconnected != next.reconnected {
		known = &Roster{}
	}
	prefix := s.prefix + "worker."
	present, last, err := s.alive(ctx, "worker.*")
	if err != nil {
		return nil, err
	}
	for id, info := range known.Workers {
		if slices.Contains(present, "worker."+id) {
			next.Workers[id], next.Specs[id], next.Hosts[id] = info, known.Specs[id], known.Hosts[id]
		}
	}
	// Heartbeats may come faster than they are read, so the scan stops where the stream ended just now.
	next.seq, next.inDoubt = last, s.HeartbeatsInDoubt()
	for msg, err := range s.scan(ctx, workers, prefix+"*", known.seq+1) {
		if err != nil {
			return nil, err
		}
		next.take(prefix, msg, s.Known().Format)
		if msg.Seq >= last {
			break
		}
	}
	for _, name := range present { // a newer heartbeat may have replaced one that the scan was to read
		if _, read := next.Workers[strings.TrimPrefix(name, "worker.")]; read {
			continue
		}
		if msg, err := s.get(ctx, workers, query{Last: s.prefix + name}); err == nil {
			next.take(prefix, msg, s.Known().Format)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	s.roster.Store(next)
	return next, nil
}

// take adds a heartbeat. A worker is alive even if that cannot be read, but serves nothing unless it knows the pool's format.
func (r *Roster) take(prefix string, msg message, format int) {
	id := strings.TrimPrefix(msg.Subject, prefix)
	var record workerRecord
	if err := decode(msg.Data, &record); err == nil && record.Info == nil {
		delete(r.Workers, id)
		return
	}
	info := *cmp.Or(record.Info, &protocol.WorkerInfo{ID: id})
	if max(record.Format, 1) < format {
		info.Unavailable = map[string]string{}
		for tool := range info.Tools {
			info.Unavailable[tool] = "its worker is of an earlier release than the pool's format: upgrade it"
		}
		clear(info.Tools)
	}
	r.Workers[id], r.Specs[id], r.Hosts[id] = info, record.Specs, record.Hosts
}
