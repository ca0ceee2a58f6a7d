package middleware

import (
	"context"

	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Cache answers a call to a cacheable tool from c, or from an identical call in flight, and
// stores successes. A replay, or a call with NoCache, neither reads nor fills it.
//
// It also empties the cache of each tool that the called one Invalidates, for the call's scope.
// That happens before the result returns and whatever the outcome: a failure may have had an effect.
func Cache(c cache.Cache) Middleware {
	inFlight := &flights{cache: c}
	return func(next Handler) Handler {
		next = invalidating(c, next)
		return func(ctx context.Context, req Request) (protocol.Result, error) {
			if req.Spec.Cache <= 0 || req.Spec.Effect != protocol.ReadOnly {
				return next(ctx, req)
			}
			name, ok := entryName(req)
			if !ok {
				res, err := next(ctx, req)
				res.Cache = protocol.CacheBypassed
				return res, err
			}
			entry, slot := c.Get(ctx, entryGroup(req, req.Call.Name), name)
			if res, ok := decodeEntry(entry, req.Call, protocol.CacheHit); ok {
				return res, nil
			}
			return inFlight.join(ctx, req, slot, next)
		}
	}
}

func invalidating(c cache.Cache, next Handler) Handler {
	return func(ctx context.Context, req Request) (protocol.Result, error) {
		defer func() {
			for _, tool := range req.Spec.Invalidates {
				c.Invalidate(context.WithoutCancel(ctx), entryGroup(req, tool))
			}
		}()
		return next(ctx, req)
	}
}
