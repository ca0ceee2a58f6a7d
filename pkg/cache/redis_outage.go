package cache

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"
)

const (
	probeEvery = time.Second
	// maxUndeleted bounds the invalidations kept for Redis. Past it, values go stale until their TTL.
	maxUndeleted = 10_000
)

// outage keeps requests away from a Redis that has failed, and remembers what it missed.
type outage struct {
	log zerolog.Logger

	mu        sync.Mutex
	nextProbe time.Time       // zero while Redis answers
	undeleted map[string]bool // generation keys that are still to be deleted
}

// admit reports whether a request may go to Redis, and hands it the keys to delete first.
func (o *outage) admit() (undeleted []string, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.nextProbe.IsZero() {
		if time.Now().Before(o.nextProbe) {
			return nil, false
		}
		o.nextProbe = time.Now().Add(probeEvery)
	}
	undeleted = slices.Collect(maps.Keys(o.undeleted))
	clear(o.undeleted)
	return undeleted, true
}

// report records how an admitted request ended.
func (o *outage) report(err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	wasDown := !o.nextProbe.IsZero()
	if err == nil {
		if wasDown {
			o.log.Info().Msg("Redis is back")
		}
		o.nextProbe = time.Time{}
		return
	}
	if !wasDown {
		o.log.Warn().Err(err).Msg("Redis failed: caching in memory, and keeping to this worker's share of each rate, until it is back")
	}
	o.nextProbe = time.Now().Add(probeEvery)
}

// deleteLater keeps keys that Redis failed to delete, for the next request.
func (o *outage) deleteLater(keys ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, key := range keys {
		if len(o.undeleted) < maxUndeleted {
			o.undeleted[key] = true
		}
	}
}
