package cache

import (
	"context"
	"crypto/rand"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// leaseTTL is how long a dead worker's lease holds up others. A live worker renews its own.
const leaseTTL = 3 * time.Second

var takeLease = redis.NewScript(`
local holder, ttl, generation = ARGV[1], ARGV[2], ARGV[3]
if redis.call('GETRANGE', KEYS[2], 0, #generation - 1) == generation then return 0 end
return redis.call('SET', KEYS[1], holder, 'NX', 'PX', ttl) and 1 or 0`)

// A TTL of 0 ends the lease.
var extendLease = redis.NewScript(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
return redis.call('PEXPIRE', KEYS[1], ARGV[2])`)

// Lease implements Cache.
func (r *Redis) Lease(ctx context.Context, slot Slot) (release func(), ok bool) {
	if r.local.at(slot) != nil {
		return nil, false
	}
	key, holder := "toolpool:lease:"+slot.Generation+":"+slot.Name, rand.Text()
	taken, answered := eval(ctx, r, takeLease, []string{key, valueKey(slot)}, holder, leaseTTL.Milliseconds(), slot.Generation)
	if !answered {
		return r.local.Lease(ctx, slot)
	}
	if taken == 0 {
		return nil, false
	}
	return r.renew(func(ttl time.Duration) {
		eval(ctx, r, extendLease, []string{key}, holder, ttl.Milliseconds())
	}), true
}

// renew extends a lease until it is released or the cache is closed.
func (r *Redis) renew(extend func(ttl time.Duration)) (release func()) {
	held, stop := context.WithCancel(r.open)
	r.renewals.Go(func() {
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(leaseTTL / 3):
				extend(leaseTTL)
			}
		}
	})
	return sync.OnceFunc(func() {
		stop()
		extend(0)
	})
}
