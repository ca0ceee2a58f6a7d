package cache

import (
	"cmp"
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"
)

const (
	// maxSharedBytes keeps one large value from using up the time budget and passing for an outage.
	maxSharedBytes = 4 << 20
	// generationTTL is the least life of a generation. Set extends it to cover each value.
	generationTTL = time.Hour
	valuePrefix   = "toolpool:value:"
)

// Redis is a Cache that a fleet shares. A request gets 100 ms. After one fails, Redis is left
// alone but for one request a second, and a Memory of the default size stands in.
// Values over 4 MiB stay in that Memory at all times.
type Redis struct {
	client   io.Closer // see clientOf
	budget   time.Duration
	outage   outage
	local    *Memory
	open     context.Context // ends at Close
	cancel   context.CancelFunc
	renewals sync.WaitGroup
}

// NewRedis returns a cache on the server at a redis://, rediss:// or unix:// URL. It connects
// on first use, so only a malformed URL is an error. The URL's read_timeout parameter replaces
// the 100 ms. The start and the end of each outage go to log.
//
// It turns off go-redis's own logger, which is process-wide and prints to stderr.
func NewRedis(url string, log zerolog.Logger) (*Redis, error) {
	options, err := parseURL(url)
	if err != nil {
		return nil, err
	}
	r := &Redis{budget: cmp.Or(max(0, options.ReadTimeout), 100*time.Millisecond), local: NewMemory(0)}
	r.outage.undeleted = map[string]bool{}
	r.outage.log = log.With().Str("redis", options.Addr).Logger()
	r.open, r.cancel = context.WithCancel(context.Background())
	r.client = newClient(r.open, options)
	return r, nil
}

// Close ends the cache's connections and goroutines. Call it once its users have stopped.
func (r *Redis) Close() error {
	r.cancel()
	r.renewals.Wait()
	return r.client.Close()
}

// ask runs a request within the time budget, and reports whether Redis answered. It ignores
// the end of ctx, which says nothing about Redis and must not stop an invalidation.
func (r *Redis) ask(ctx context.Context, request func(context.Context) error) bool {
	undeleted, ok := r.outage.admit()
	if !ok || r.open.Err() != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), r.budget)
	defer cancel()
	var err error
	if len(undeleted) > 0 {
		if err = clientOf(r).Unlink(ctx, undeleted...).Err(); err != nil {
			r.outage.deleteLater(undeleted...)
		}
	}
	if err == nil {
		err = request(ctx)
	}
	r.outage.report(err)
	return err == nil
}

// eval runs a script that returns a number, and reports whether Redis answered.
func eval(ctx context.Context, r *Redis, script *redis.Script, keys []string, args ...any) (n int64, answered bool) {
	answered = r.ask(ctx, func(ctx context.Context) (err error) {
		n, err = script.Run(ctx, clientOf(r), keys, args...).Int64()
		return err
	})
	return n, answered
}

func generationKey(group string) string { return "toolpool:generation:" + group }

// valueKey leaves out the generation, which heads the value instead: so one MGET reads both.
func valueKey(slot Slot) string { return valuePrefix + slot.Group + ":" + slot.Name }

var beginGeneration = redis.NewScript(`
redis.call('SET', KEYS[1], ARGV[1], 'NX', 'PX', ARGV[2])
return redis.call('GET', KEYS[1])`)

// Get implements Cache. A hit takes one round trip.
func (r *Redis) Get(ctx context.Context, group, name string) ([]byte, Slot) {
	slot := Slot{Group: group, Name: name}
	var stored string
	answered := r.ask(ctx, func(ctx context.Context) error {
		pair, err := clientOf(r).MGet(ctx, generationKey(group), valueKey(slot)).Result()
		if len(pair) == 2 {
			slot.Generation, _ = pair[0].(string)
			stored, _ = pair[1].(string)
		}
		if err == nil && slot.Generation == "" {
			keys := []string{generationKey(group)}
			slot.Generation, err = beginGeneration.Run(ctx, clientOf(r), keys, rand.Text(), generationTTL.Milliseconds()).Text()
		}
		return err
	})
	if !answered {
		return r.local.Get(ctx, group, name)
	}
	if value, current := strings.CutPrefix(stored, slot.Generation); current {
		return []byte(value), slot
	}
	return r.local.at(slot), slot
}

var setValue = redis.NewScript(`
local generation, value, ttl = ARGV[1], ARGV[2], ARGV[3]
if redis.call('GET', KEYS[1]) ~= generation then return -1 end
if redis.call('PTTL', KEYS[1]) < tonumber(ttl) then redis.call('PEXPIRE', KEYS[1], ttl) end
if value == '' then return 0 end
redis.call('SET', KEYS[2], generation .. value, 'PX', ttl)
return 1`)

// Set implements Cache.
func (r *Redis) Set(ctx context.Context, slot Slot, value []byte, ttl time.Duration) {
	shared := value
	if len(value) > maxSharedBytes {
		shared = []byte{}
	}
	keys := []string{generationKey(slot.Group), valueKey(slot)}
	switch stored, _ := eval(ctx, r, setValue, keys, slot.Generation, shared, max(1, ttl.Milliseconds())); stored {
	case 0: // it is too large, or Redis is away
		r.local.setAt(slot, value, ttl)
	case -1: // its generation has ended, unless it is one from an outage
		r.local.Set(ctx, slot, value, ttl)
	}
}

// Invalidate implements Cache. One that Redis misses is sent ahead of the next request.
func (r *Redis) Invalidate(ctx context.Context, group string) {
	r.local.Invalidate(ctx, group)
	key := generationKey(group)
	if !r.ask(ctx, func(ctx context.Context) error { return clientOf(r).Unlink(ctx, key).Err() }) {
		r.outage.deleteLater(key)
	}
}

// The key holds when the turns booked so far end, in microseconds on Redis's own clock.
var reserveTurn = redis.NewScript(`
local interval, burst, maxWait = tonumber(ARGV[1]) / 1000, tonumber(ARGV[2]), tonumber(ARGV[3])
local clock = redis.call('TIME')
local now = clock[1] * 1000000 + clock[2]
local backlog = math.max(0, tonumber(redis.call('GET', KEYS[1]) or 0) - now)
local wait = math.ceil(math.max(0, backlog - interval * (burst - 1)))
if wait <= maxWait then
  backlog = backlog + interval
  redis.call('SET', KEYS[1], string.format('%.1f', now + backlog), 'PX', math.ceil(backlog / 1000) + 1000)
end
return wait`)

// Reserve implements Cache.
func (r *Redis) Reserve(ctx context.Context, limit Limit, maxWait time.Duration) time.Duration {
	micros, answered := eval(ctx, r, reserveTurn, []string{"toolpool:rate:" + limit.Name},
		limit.Interval.Nanoseconds(), max(1, limit.Burst), maxWait.Microseconds())
	if !answered {
		return r.local.Reserve(ctx, limit, maxWait)
	}
	return time.Duration(micros) * time.Microsecond
}
