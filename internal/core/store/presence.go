package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type workerRecord struct {
	header
	// Info is nil once the worker has stopped.
	Info *protocol.WorkerInfo `json:"worker,omitempty"`
}

// Announce says that a worker is alive, for a lease.
func (s *Store) Announce(ctx context.Context, info protocol.WorkerInfo) error {
	return s.putValue(ctx, "worker."+info.ID, &workerRecord{Info: &info})
}

// Retire says that a worker has stopped. It is a write, since workers may not purge.
func (s *Store) Retire(ctx context.Context, id string) error {
	return s.putValue(ctx, "worker."+id, &workerRecord{})
}

// Roster is a snapshot of the live workers. It must not be changed.
type Roster struct {
	Workers map[string]protocol.WorkerInfo
	// Read is when the snapshot was taken.
	Read time.Time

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

// WhyUnavailable returns the reason of some worker that cannot run a tool now, or nothing.
func (r *Roster) WhyUnavailable(tool string) (reason string) {
	for _, worker := range r.Workers {
		reason = max(reason, worker.Unavailable[tool])
	}
	return reason
}

// Roster returns a snapshot no older than maxAge.
func (s *Store) Roster(ctx context.Context, maxAge time.Duration) (*Roster, error) {
	known := s.roster.Load()
	if known != nil && time.Since(known.Read) < maxAge {
		return known, nil
	}
	next := &Roster{Workers: map[string]protocol.WorkerInfo{}, Read: time.Now(), reconnected: s.Reconnected()}
	if known == nil || known.reconnected != next.reconnected {
		known = &Roster{}
	}
	prefix := s.prefix + "worker."
	present, err := s.state(ctx, workers, prefix+"*")
	if err != nil {
		return nil, err
	}
	for id, info := range known.Workers {
		if present.Subjects[prefix+id] > 0 {
			next.Workers[id] = info
		}
	}
	// Heartbeats may come faster than they are read, so the scan stops where the stream ended just now.
	next.seq = present.Last
	for msg, err := range s.scan(ctx, workers, prefix+"*", known.seq+1) {
		if err != nil {
			return nil, err
		}
		if next.take(prefix, msg); msg.Seq >= present.Last {
			break
		}
	}
	for subject := range present.Subjects { // a newer heartbeat may have replaced one that the scan was to read
		if _, read := next.Workers[strings.TrimPrefix(subject, prefix)]; read {
			continue
		}
		if msg, err := s.get(ctx, workers, query{Last: subject}); err == nil {
			next.take(prefix, msg)
		} else if !errors.Is(err, ErrNotFound) {
			return nil, err
		}
	}
	s.roster.Store(next)
	return next, nil
}

func (r *Roster) take(prefix string, msg message) {
	id := strings.TrimPrefix(msg.Subject, prefix)
	var record workerRecord
	if err := decode(msg.Data, &record); err == nil && record.Info == nil {
		delete(r.Workers, id)
	} else {
		r.Workers[id] = record.infoOr(id)
	}
}

// infoOr counts a worker as alive even if its record cannot be read.
func (r workerRecord) infoOr(id string) protocol.WorkerInfo {
	if r.Info == nil {
		return protocol.WorkerInfo{ID: id}
	}
	return *r.Info
}

// Present returns the ids of the workers that were heard from within a lease, in one round trip.
func (s *Store) Present(ctx context.Context) ([]string, error) {
	prefix := s.prefix + "worker."
	state, err := s.state(ctx, workers, prefix+"*")
	ids := make([]string, 0, len(state.Subjects))
	for subject := range state.Subjects {
		ids = append(ids, strings.TrimPrefix(subject, prefix))
	}
	return ids, err
}

// Heard reports whether a worker was heard from within a lease.
func (s *Store) Heard(ctx context.Context, id string) (bool, error) {
	return s.leased(ctx, "worker."+id)
}

func (s *Store) leased(ctx context.Context, name string) (bool, error) {
	_, err := s.get(ctx, workers, query{Last: s.prefix + name})
	if errors.Is(err, ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}
