package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	maxAttempts = 1000
	jitter      = 0.25
)

// RetryPolicy says how often and how soon a failed try is repeated. Zero fields take defaults.
type RetryPolicy struct {
	// Attempts counts all tries, those that a crash cut short too. It defaults to 3.
	Attempts int `json:"attempts"`
	// Delay is the first wait, 1 s by default. It doubles up to MaxDelay, 60 s by default.
	Delay    time.Duration `json:"delay_ns"`
	MaxDelay time.Duration `json:"max_delay_ns"`
	// On adds kinds to the ones always retried: timeout, unavailable and rate_limited.
	On []Kind `json:"on,omitempty"`
}

// Wait returns the pause after the given failed try, counted from 1, with 25% jitter.
func (p RetryPolicy) Wait(try int) time.Duration {
	p = p.withDefaults()
	spread := 1 + jitter*(2*rand.Float64()-1)
	return min(time.Duration(float64(p.backoff(try))*spread), p.MaxDelay)
}

// Retries reports whether the given try, which failed with e, is followed by another.
func (s ToolSpec) Retries(try int, e *Error) bool {
	transient := e.Kind == KindTimeout || e.Kind == KindUnavailable || e.Kind == KindRateLimited
	safe := s.Effect.Repeatable() || e.NoEffect
	return try < s.Retry.withDefaults().Attempts && safe && (transient || slices.Contains(s.Retry.On, e.Kind))
}

func (p RetryPolicy) withDefaults() RetryPolicy {
	p.Attempts = cmp.Or(p.Attempts, 3)
	p.Delay = cmp.Or(p.Delay, time.Second)
	p.MaxDelay = cmp.Or(p.MaxDelay, max(time.Minute, p.Delay))
	return p
}

func (p RetryPolicy) backoff(try int) time.Duration {
	wait := p.Delay
	for ; try > 1 && wait < p.MaxDelay; try-- {
		wait *= 2
	}
	return min(wait, p.MaxDelay)
}

func (p RetryPolicy) longestWaits() (total time.Duration) {
	for try := 1; try < min(p.Attempts, maxAttempts); try++ {
		total += time.Duration(float64(p.backoff(try)) * (1 + jitter))
	}
	return total
}

func (p RetryPolicy) validate() error {
	if p.Attempts < 0 || p.Attempts > maxAttempts {
		return fmt.Errorf("retry attempts must be from 1 to %d", maxAttempts)
	}
	if min(p.Delay, p.MaxDelay) < 0 {
		return errors.New("a retry delay cannot be negative")
	}
	for _, kind := range p.On {
		if !slices.Contains(Kinds(), kind) {
			return fmt.Errorf("cannot retry on %q: the kinds of error are %v", kind, Kinds())
		}
	}
	return nil
}
