package protocol

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"time"
)

const (
	maxAttempts = 1000
	jitter      = 0.25
	century     = 100 * 365 * 24 * time.Hour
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
	return min(bounded(p.backoff(try)*spread), p.MaxDelay)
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

// backoff is in nanoseconds, as a float so that doubling cannot overflow.
func (p RetryPolicy) backoff(try int) float64 {
	return min(math.Ldexp(float64(p.Delay), max(try, 1)-1), float64(p.MaxDelay))
}

// longest bounds the time that all tries take, with the waits between them.
func (p RetryPolicy) longest(timeout time.Duration) time.Duration {
	total := float64(p.Attempts) * float64(timeout)
	for try := 1; try < min(p.Attempts, maxAttempts); try++ {
		total += p.backoff(try) * (1 + jitter)
	}
	return bounded(total)
}

func bounded(nanoseconds float64) time.Duration {
	return time.Duration(min(nanoseconds, float64(century)))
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
