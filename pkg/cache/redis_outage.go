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
	// maxOwed bounds the invalidations kept for Redis. Past it, values go stale until their TTL.
	maxOwed = 10_000
)

// outage keeps requests away from a Redis that has failed, and remembers what it missed.
type outage struct {
	log zerolog.Logger

	mu        sync.Mutex
	nextProbe time.Time       // zero while Redis answers
	owed      map[string]bool // generation keys that are still to be deleted
}

// admit reports whether a request may go to Redis, and hands it the keys to delete first.
func (o *outage) admit() (owed []string, ok bool) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if !o.nextProbe.IsZero() {
		if time.Now().Before(o.nextProbe) {
			return nil, false
		}
		o.nextProbe = time.Now().Add(probeEvery)
	}
	if o.owed != nil {
		owed, o.owed = slices.Collect(maps.Keys(o.owed)), nil
	}
	return owed, true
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

func (o *outage) owe(keys ...string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.owed == nil {
		o.owed = map[string]bool{}
	}
	for _, key := range keys {
		if len(o.owed) < maxOwed {
			o.owed[key] = true
		}
	}
}
