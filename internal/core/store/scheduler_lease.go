package store

import (
	"context"
	"time"
)

// longestTerm bounds how long a dead scheduler is waited for. Two at once do no harm, so it can be short.
const longestTerm = 3 * time.Second

// SchedulerLease says which process is the scheduler. The zero SchedulerLease is nobody's.
type SchedulerLease struct {
	header
	// Holder is empty once it has resigned.
	Holder string `json:"holder,omitempty"`
	// StandIn marks a caller, which gives way to a worker or a server.
	StandIn bool `json:"stand_in,omitempty"`
	// Crowded names the tools whose new calls belong in the waiting lane, so as not to pass those that are there.
	Crowded []string `json:"crowded,omitempty"`

	// Live says that it was held, and had been renewed in time, when it was read.
	Live bool `json:"-"`
	seq  uint64
}

// The subject is a driver's, which a worker's login may not write. No run has such an id.
func (s *link) leaseSubject() string { return s.prefix + "driver.~scheduler" }

// Term is how long the scheduler's lease lasts.
func (s Scheduling) Term() time.Duration { return min(s.Settings().Lease, longestTerm) }

// Lease reads the scheduler's lease.
func (s Scheduling) Lease(ctx context.Context) (SchedulerLease, error) {
	msg, err := s.get(ctx, workers, query{Last: s.leaseSubject()})
	lease := SchedulerLease{seq: msg.Seq}
	if err == nil {
		err = decode(msg.Data, &lease)
	}
	lease.Live = lease.Holder != "" && s.Now().Sub(msg.Time) < s.Term()
	return lease, unless(err, ErrNotFound)
}

// SaveLease stores a lease that was read, unless another process has written since: that is ErrLost.
func (s Scheduling) SaveLease(ctx context.Context, lease *SchedulerLease) error {
	data, err := encode(lease)
	if err != nil {
		return err
	}
	seq, err := s.swap(ctx, workers, lease.seq, s.leaseSubject(), data)
	if err == nil {
		lease.seq = seq
	}
	return err
}
