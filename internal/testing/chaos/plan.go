package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Kind is a kind of fault.
type Kind string

// The kinds of fault.
const (
	KillWorker      Kind = "worker killed"
	FreezeWorker    Kind = "worker frozen"
	CutWorker       Kind = "worker cut off"
	KillCaller      Kind = "caller killed"
	CutCaller       Kind = "caller cut off"
	KillRedis       Kind = "Redis killed"
	KillLeader      Kind = "stream leader killed"
	DeleteConsumer  Kind = "consumer deleted"
	CancelCalls     Kind = "calls cancelled"
	CancelBatch     Kind = "batch cancelled"
	DropWorker      Kind = "worker's packets dropped"
	DropCaller      Kind = "caller's packets dropped"
	Deploy          Kind = "rolling deploy"
	RepeatBatch     Kind = "batch repeated after a trim"
	KillScheduler   Kind = "scheduler killed"
	FreezeScheduler Kind = "scheduler frozen"
)

// deck is shuffled and dealt out whole, again and again, so that twelve faults hold every kind.
func deck() []Kind {
	return []Kind{
		KillWorker, KillWorker, FreezeWorker, FreezeWorker, CutWorker, KillCaller,
		CutCaller, KillRedis, KillLeader, DeleteConsumer, CancelCalls, CancelBatch,
	}
}

// crowdedDeck holds what a pool that trims meets besides. The first deploy demands approval, and the second ends that.
func crowdedDeck() []Kind {
	return []Kind{Deploy, Deploy, DropWorker, DropCaller, RepeatBatch, RepeatBatch}
}

// schedulerDeck holds the faults that make a plan Scheduled.
func schedulerDeck() []Kind { return []Kind{KillScheduler, FreezeScheduler} }

// Plan is the calls of a run, and its faults.
type Plan struct {
	// Settings are the pool's. More than one replica takes a cluster, and MaxBytes is for a pool that is to trim.
	Settings protocol.Settings
	// Pace is the least time between two batches.
	Pace time.Duration
	// Scheduled says that the calls have scopes, priorities, keys, sessions, checkpoints and callbacks, and that the run has lulls.
	Scheduled bool
	// SessionIdle is how long a session lasts without a call. A deploy waits for that.
	SessionIdle time.Duration
	Batches     []Batch
}

// Batch is calls that one caller makes under one run id.
type Batch struct {
	Run      string
	Scope    string
	Priority protocol.Priority
	Calls    []protocol.ToolCall
	// Partial says that these are only the batch's first calls.
	Partial bool
	// Fault, if set, strikes while the batch is under way.
	Fault *Fault `json:"-"`
}

// opening is what its caller is given first: of a batch that is to be repeated, only half.
func (b Batch) opening() Batch {
	if b.Fault != nil && b.Fault.Kind == RepeatBatch {
		b.Calls, b.Partial = b.Calls[:len(b.Calls)/2], true
	}
	return b
}

// Fault is a fault to come.
type Fault struct {
	Kind Kind
	// Target picks among the workers, streams or the batch's tools. A caller's fault hits the batch's own.
	Target int
	// After counts from when a tool first runs for the batch, and Lasts from then until the repair.
	After, Lasts time.Duration
}

const (
	batchSize = 50
	lease     = 2 * time.Second
	usualCall = 100 * time.Millisecond // most calls take up to this long
)

// NewPlan spreads faults of the given kinds evenly over calls, with one to a batch at most. The same seed gives the same plan.
func NewPlan(seed uint64, calls, faults int, kinds []Kind) (Plan, error) {
	random := rand.New(rand.NewPCG(seed, 0))
	plan := Plan{Settings: protocol.Settings{Replicas: 3, Lease: lease}, Pace: 75 * time.Millisecond, SessionIdle: 5 * lease}
	for n := 0; n < calls; n += batchSize {
		batch := Batch{Run: fmt.Sprint("b", len(plan.Batches))}
		for item := n; item < min(n+batchSize, calls); item++ {
			batch.Calls = append(batch.Calls, randomCall(random, item))
		}
		plan.Batches = append(plan.Batches, batch)
	}
	if faults >= len(plan.Batches) {
		return Plan{}, fmt.Errorf("%d faults need more than %d calls", faults, faults*batchSize)
	}
	kinds, dealt := slices.Clone(kinds), map[Kind]int{}
	for n := range faults {
		if n%len(kinds) == 0 {
			random.Shuffle(len(kinds), func(i, j int) { kinds[i], kinds[j] = kinds[j], kinds[i] })
		}
		kind := kinds[n%len(kinds)]
		fault := &Fault{Kind: kind, Target: dealt[kind], After: upTo(random, usualCall/2), Lasts: upTo(random, lease)}
		dealt[kind]++
		if slices.Contains([]Kind{KillWorker, FreezeWorker, CutWorker}, kind) {
			// Workers take turns. About half stay away for so long that their calls are taken over.
			fault.Target, fault.Lasts = dealt[KillWorker]+dealt[FreezeWorker]+dealt[CutWorker], upTo(random, 4*lease)
		}
		if kind == DropWorker || kind == DropCaller { // the longest outlast the client's pings, so that it reconnects
			fault.Lasts = upTo(random, 6*lease)
		}
		if slices.Contains(schedulerDeck(), kind) { // by then calls have been set aside, and a frozen one wakes to find a successor
			fault.After, fault.Lasts = lease/4+upTo(random, lease/2), 3*lease/2+upTo(random, 2*lease)
		}
		plan.Batches[(n+1)*len(plan.Batches)/(faults+1)].Fault = fault
	}
	if plan.Scheduled = slices.Contains(kinds, KillScheduler); plan.Scheduled {
		for i := range plan.Batches {
			plan.Batches[i].addScheduling(random, i*batchSize)
			plan.Batches[i].addStatefulCalls(random, i*batchSize)
		}
	}
	return plan, nil
}

// addScheduling gives a batch a scope and a priority, and replaces some of its calls by keyed and slow ones.
// It replaces all of them if the scheduler is to be struck, so that it has work in hand.
func (b *Batch) addScheduling(random *rand.Rand, firstItem int) {
	const scopes, accounts = 4, 5
	b.Scope = fmt.Sprint("tenant", random.IntN(scopes))
	b.Priority = []protocol.Priority{protocol.PriorityHigh, "", "", protocol.PriorityLow}[random.IntN(4)]
	struck := b.Fault != nil && slices.Contains(schedulerDeck(), b.Fault.Kind)
	for i, call := range b.Calls {
		if !struck && random.IntN(4) > 0 {
			continue
		}
		tool := []string{Debit, Balance, Render}[random.IntN(3)]
		in := input{Item: firstItem + i, Takes: upTo(random, usualCall), Flaky: random.IntN(10) == 0}
		if tool != Debit {
			in.Takes *= 4
		}
		if isKeyed(tool) {
			in.Account = 1 + random.IntN(accounts)
		}
		b.Calls[i] = in.call(call.ID, tool)
	}
}

// addStatefulCalls replaces a fifth of a batch's calls by ones with a session, checkpoints or a callback.
// In a batch with a fault, jobs and callbacks take long enough to meet it.
func (b *Batch) addStatefulCalls(random *rand.Rand, firstItem int) {
	// A cart is in use for only so many calls, or a draining worker would serve it until its time was up.
	const cartSpan, carts = 20 * batchSize, 2
	steps, latest := 2, lease/4
	if b.Fault != nil {
		steps, latest = 8, 2*lease
	}
	for i, call := range b.Calls {
		if random.IntN(5) > 0 {
			continue
		}
		tool := []string{AddToCart, AddToCart, ViewCart, Encode, Encode, Migrate, Export, Ship}[random.IntN(8)]
		in := input{Item: firstItem + i, Takes: upTo(random, usualCall), Flaky: random.IntN(10) == 0}
		switch {
		case inSession(tool):
			in.Account = 1 + firstItem/cartSpan*carts + random.IntN(carts)
		case parks(tool):
			in.Twice, in.CallbackAfter = random.IntN(3) == 0, upTo(random, latest)
			if random.IntN(3) == 0 { // the callback races the try's end
				in.Takes, in.CallbackAfter = 4*in.Takes, 0
			}
		default: // some steps are too quick for each checkpoint to be stored
			in.Steps, in.Takes, in.Flaky = 2+random.IntN(steps), 2*in.Takes, tool == Encode && random.IntN(3) == 0
		}
		b.Calls[i] = in.call(call.ID, tool)
	}
}

func randomCall(random *rand.Rand, item int) protocol.ToolCall {
	id := fmt.Sprint("call_", item)
	tool := []string{Read, CachedRead, Put, Pay, Pay}[random.IntN(5)]
	if tool == CachedRead { // few distinct calls, so that they hit and join
		item = random.IntN(200)
		return input{Item: item, Takes: usualCall / 2, Flaky: item%10 == 0}.call(id, tool)
	}
	in := input{Item: item, Takes: upTo(random, usualCall), Flaky: random.IntN(10) == 0}
	if random.IntN(500) == 0 { // a slow tool on a live worker must not be taken over
		in.Takes = 3 * lease
	}
	return in.call(id, tool)
}

func upTo(random *rand.Rand, limit time.Duration) time.Duration {
	return time.Duration(random.Int64N(int64(limit)))
}
