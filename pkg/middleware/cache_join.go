package middleware

import (
	"context"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// flights runs identical calls once. In a process one call leads and the rest wait for it;
// across the fleet the leaders compete for the cache's lease.
type flights struct {
	cache  cache.Cache
	active sync.Map // cache.Slot to *flight
}

type flight struct {
	done chan struct{}
	// entry is the answer, if there is one. abandoned says that the leader's own call was cut short.
	entry     []byte
	abandoned bool
}

func (f *flights) join(ctx context.Context, req Request, slot cache.Slot, next Handler) (protocol.Result, error) {
	for {
		found, following := f.active.LoadOrStore(slot, &flight{done: make(chan struct{})})
		current := found.(*flight)
		if !following {
			return f.lead(ctx, req, slot, current, next)
		}
		select {
		case <-current.done:
		case <-ctx.Done():
			return protocol.Result{}, context.Cause(ctx)
		}
		if res, ok := decodeEntry(current.entry, req.Call, protocol.CacheJoined); ok {
			return res, nil
		}
		if !current.abandoned {
			// The tool failed. Each call makes its own tries now, rather than queue behind every other's.
			res, _, err := f.run(ctx, req, slot, next)
			return res, err
		}
	}
}

// lead gets the flight's answer from another worker, or else from the tool. It waits for other
// workers no longer than one try may take.
func (f *flights) lead(ctx context.Context, req Request, slot cache.Slot, own *flight, next Handler) (res protocol.Result, err error) {
	defer func(joinedAt cache.Slot) { // an invalidation during the wait changes slot
		own.abandoned = ctx.Err() != nil
		f.active.Delete(joinedAt)
		close(own.done)
	}(slot)
	longestWait := req.Spec.WithDefaults().Timeout
	for start := time.Now(); time.Since(start) <= longestWait; {
		if release, ok := f.cache.Lease(ctx, slot); ok {
			defer release()
			break
		}
		// Polling at a tenth of the time waited keeps both the delay and the requests few.
		if err := sleep.For(ctx, min(time.Millisecond+time.Since(start)/10, 250*time.Millisecond)); err != nil {
			return res, err
		}
		own.entry, slot = f.cache.Get(ctx, slot.Group, slot.Name)
		if res, ok := decodeEntry(own.entry, req.Call, protocol.CacheJoined); ok {
			return res, nil
		}
		if own.entry != nil {
			break // a damaged entry, which this call replaces
		}
	}
	res, own.entry, err = f.run(ctx, req, slot, next)
	return res, err
}

// run calls the tool, and stores a success.
func (f *flights) run(ctx context.Context, req Request, slot cache.Slot, next Handler) (res protocol.Result, entry []byte, err error) {
	res, err = next(ctx, req)
	res.Cache = protocol.CacheMiss
	if err == nil {
		entry = encodeEntry(res)
	}
	if entry != nil {
		f.cache.Set(ctx, slot, entry, req.Spec.Cache)
	}
	return res, entry, err
}
