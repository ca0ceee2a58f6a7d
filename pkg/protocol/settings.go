package protocol

import (
	"cmp"
	"errors"
	"time"
)

// KeepRuns, as a RunRetention, undoes an earlier one.
const KeepRuns time.Duration = -1

// Settings are stored in a pool, and hold for every process that uses it. Zero fields take defaults.
type Settings struct {
	// Replicas is the number of broker machines that keep a copy. It defaults to 1.
	Replicas int `json:"replicas"`
	// Retention is how long a finished call is kept. It defaults to 7 days.
	Retention time.Duration `json:"retention_ns"`
	// MaxBytes is the size budget for calls, results and runs. It defaults to 4 GiB.
	MaxBytes int64 `json:"max_bytes"`
	// Lease is how long a silent worker keeps its calls. It defaults to 10 s.
	Lease time.Duration `json:"lease_ns"`
	// MaxBodyBytes bounds a call's arguments and a result. It defaults to DefaultMaxBodyBytes.
	MaxBodyBytes int `json:"max_body_bytes"`
	// WorkerWait is how long a call waits while its tool has no live worker. It defaults to 2 minutes.
	WorkerWait time.Duration `json:"worker_wait_ns"`
	// ApprovalWait is how long a call waits for approval. It defaults to 3 days.
	ApprovalWait time.Duration `json:"approval_wait_ns"`
	// RunRetention is how long a finished agent's run is kept, or a thread after its last run.
	// By default, and with KeepRuns, they stay until they are deleted.
	RunRetention time.Duration `json:"run_retention_ns,omitempty"`
}

// WithDefaults returns s with its zero fields filled in.
func (s Settings) WithDefaults() Settings {
	return s.Over(Settings{
		Replicas: 1, Retention: 7 * 24 * time.Hour, MaxBytes: 4 << 30, Lease: 10 * time.Second,
		MaxBodyBytes: DefaultMaxBodyBytes, WorkerWait: 2 * time.Minute, ApprovalWait: 3 * 24 * time.Hour,
	})
}

// Over returns s with its zero fields taken from base.
func (s Settings) Over(base Settings) Settings {
	return Settings{
		Replicas:     cmp.Or(s.Replicas, base.Replicas),
		Retention:    cmp.Or(s.Retention, base.Retention),
		RunRetention: cmp.Or(s.RunRetention, base.RunRetention),
		MaxBytes:     cmp.Or(s.MaxBytes, base.MaxBytes),
		Lease:        cmp.Or(s.Lease, base.Lease),
		MaxBodyBytes: cmp.Or(s.MaxBodyBytes, base.MaxBodyBytes),
		WorkerWait:   cmp.Or(s.WorkerWait, base.WorkerWait),
		ApprovalWait: cmp.Or(s.ApprovalWait, base.ApprovalWait),
	}
}

// Validate reports the first setting that a pool cannot work with.
func (s Settings) Validate() error {
	s = s.WithDefaults()
	switch {
	case s.Replicas < 1 || s.Replicas > 5:
		return errors.New("replicas must be from 1 to 5")
	case s.Lease < 200*time.Millisecond:
		return errors.New("the lease must be at least 200ms")
	case s.Retention < s.Lease:
		return errors.New("the retention must be at least as long as the lease, which is " + s.Lease.String())
	case s.RunRetention != 0 && s.RunRetention != KeepRuns && s.RunRetention < s.Lease:
		return errors.New("the run retention must be at least as long as the lease, which is " + s.Lease.String())
	case s.MaxBytes < 64<<10:
		return errors.New("the size budget must be at least 64 KiB")
	case s.MaxBodyBytes < 1<<10:
		return errors.New("the body limit must be at least 1 KiB")
	case s.WorkerWait < 0 || s.ApprovalWait < 0:
		return errors.New("a wait cannot be negative")
	}
	return nil
}
