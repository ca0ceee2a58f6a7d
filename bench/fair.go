package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const backlog = 2000

func times(count int, scope string) []string { return slices.Repeat([]string{scope}, count) }

// once is a measure that is not repeated.
func once(name, unit string, value float64) *measure {
	return &measure{name: name, unit: unit, samples: []float64{value}}
}

// waits is how long single calls took to start behind a backlog, and how busy the slots were meanwhile.
type waits struct {
	p95 []float64 // in ms, for each kind of call
	// busy is in percent.
	busy float64
}

// probe makes 40 single calls of each kind, in turn, over eight seconds. A kind gives the nth call's scope.
func (q *slowQueue) probe(kinds ...func(n int) string) (w waits) {
	const each = 40
	sent := make([]time.Time, each*len(kinds))
	pause := 7760 * time.Millisecond / time.Duration(len(sent)) // out of step with the tool
	var sending sync.WaitGroup
	for _, slots := range q.slotsUsed(func() {
		for n := range sent {
			sent[n] = time.Now()
			sending.Go(func() { q.submit(slowJob{Label: fmt.Sprint(n)}, kinds[n%len(kinds)](n)) })
			time.Sleep(pause)
		}
	}) {
		w.busy += 100 * slots / slowSlots
	}
	sending.Wait()
	waited := make([][]float64, len(kinds))
	for n := range sent {
		kind := n % len(kinds)
		waited[kind] = append(waited[kind], 1000*q.awaitStart(fmt.Sprint(n)).Sub(sent[n]).Seconds())
	}
	for _, samples := range waited {
		w.p95 = append(w.p95, slices.Sorted(slices.Values(samples))[each*95/100-1])
	}
	return w
}

func newScope(n int) string { return fmt.Sprint("new", n) }

// fairWait begins its calls as soon as the backlog is stored, so it includes the time to set that aside.
func (b *bench) fairWait() {
	take := func(q *slowQueue) waits {
		q.submit(slowJob{Label: "backlog"}, times(backlog, "busy")...)
		return q.probe(newScope, func(int) string { return "busy" })
	}
	report := func(c contender, w waits, soon, busy target) {
		b.report(once(c.name+": another scope's call starts, p95", "ms", w.p95[0]), soon)
		b.report(once(c.name+": another batch's call starts, p95", "ms", w.p95[1]), soon)
		b.report(once(c.name+": slots in use", "%", w.busy), busy)
	}
	unfair := []contender{b.slowToolpool(1, 0), b.slowToolpool(1, slowSlots), {"asynq", b.startSlowAsynq}}
	before := together(unfair, take)
	for i, fleetConcurrency := range []int{0, slowSlots} {
		c := b.slowToolpool(2, fleetConcurrency)
		alone := together([]contender{c}, take)[0] // another's burst of calls would count in so short a wait
		report(c, alone, target{atMost: 400}, target{atLeast: math.Round(10*before[i].busy-20) / 10})
	}
	for i, c := range unfair {
		report(c, before[i], target{}, target{})
	}
}

// fairCrowd has no other contender: first in, first out, a call would wait for 21 minutes.
func (b *bench) fairCrowd() {
	q := b.slowToolpool(2, 0).start()
	defer q.stop()
	scopes := make([]string, 100_000)
	for n := range scopes {
		scopes[n] = fmt.Sprint("scope", n%1000)
	}
	var took float64
	meanwhile := q.slotsUsed(func() {
		took = seconds(func() {
			q.submit(slowJob{Label: "backlog"}, scopes...)
			q.awaitSetAside()
		})
	})["backlog"]
	w := q.probe(newScope)
	b.report(once("100,000 calls of 1,000 scopes are stored and set aside", "s", took))
	b.report(once("slots in use meanwhile", "%", 100*meanwhile/slowSlots))
	b.report(once("another scope's call starts, p95", "ms", w.p95[0]), target{atMost: 400})
	b.report(once("slots in use", "%", w.busy))
	b.report(once("the peak of the worker that is the scheduler", "MiB", q.workers[q.scheduler()].memory("VmHWM")), target{atMost: 100})
}

// steadily returns the slots that each label has for eight seconds, beginning a second from now.
func (q *slowQueue) steadily() map[string]float64 {
	time.Sleep(time.Second)
	return q.slotsUsed(func() { time.Sleep(8 * time.Second) })
}

// fairShares queues ten equal backlogs, one after the other.
func (b *bench) fairShares() {
	const scopes = 10
	contenders := b.contenders()
	taken := together(contenders, func(q *slowQueue) (furthest float64) {
		for n := range scopes {
			q.submit(slowJob{Label: newScope(n)}, times(backlog/scopes, newScope(n))...)
		}
		used, equal := q.steadily(), 0.0
		for _, slots := range used {
			equal += slots / scopes
		}
		for n := range scopes {
			furthest = max(furthest, 100*math.Abs(used[newScope(n)]/equal-1))
		}
		return furthest
	})
	goal := target{atMost: 10}
	for i, c := range contenders {
		b.report(once(c.name+": the furthest of ten scopes from an equal share", "%", taken[i]), goal)
		goal = target{}
	}
}

// fairRateLimits is a scope's throughput alone, and behind the backlog of one that gets only 429s.
func (b *bench) fairRateLimits() {
	contenders := b.contenders()
	beside := func(refused int, retryAfter time.Duration) []float64 {
		return together(contenders, func(q *slowQueue) float64 {
			q.submit(slowJob{Label: "refused", Refused: true, RetryAfter: retryAfter}, times(refused, "refused")...)
			q.submit(slowJob{Label: "served"}, times(backlog, "served")...)
			return q.steadily()["served"] / slowCall.Seconds()
		})
	}
	alone, told, untold := beside(0, 0), beside(backlog, 30*time.Second), beside(backlog, 0)
	goal := 0.9
	for i, c := range contenders {
		base := once(c.name+": alone", "calls/s", alone[i])
		b.report(base)
		b.report(once(c.name+": beside 429s with Retry-After", "calls/s", told[i]), target{of: base, atLeast: goal})
		b.report(once(c.name+": beside 429s without", "calls/s", untold[i]), target{of: base, atLeast: goal})
		goal = 0
	}
}

// fairQuick is what the scheduler costs the tools that do not need it.
func (b *bench) fairQuick() {
	var rates, trips []*measure
	for format := 1; format <= 2; format++ {
		tp := b.startToolpoolOn(b.startBrokerAt(format))
		defer tp.stop()
		tp.stream(1000, inFlight, "read")
		name := fmt.Sprint("format ", format)
		rates = append(rates, perSecond(name+": throughput", throughputCalls, func() { tp.stream(throughputCalls, inFlight, "read") }))
		trips = append(trips, p50(name+": round trip", tp.one("read")))
	}
	b.interleave(trips...)
	b.interleave(rates...)
	b.report(rates[0])
	b.report(rates[1], target{of: rates[0], atLeast: 0.95})
	b.report(trips[0])
	b.report(trips[1], target{of: trips[0], atMost: 1.05})
}

// fairFailover goes by the broker's time of the first call that enters the ready lane after the kill.
func (b *bench) fairFailover() {
	ctx, q := context.Background(), b.slowToolpool(2, 0).start()
	defer q.stop()
	released := newMeasure("from the scheduler's SIGKILL until a call is released", "s", func() float64 {
		q.add(b.start("slow-toolpool", q.server.url, "0"))
		q.submit(slowJob{Label: "backlog"}, times(backlog, "busy")...)
		q.awaitSetAside()
		i, killed := q.scheduler(), time.Now()
		q.workers[i].kill()
		q.workers = slices.Delete(q.workers, i, i+1)
		time.Sleep(slowCall) // for its last writes to land
		calls := must(q.js.Stream(ctx, "TOOLPOOL_default_CALLS"))
		var first *jetstream.RawStreamMsg
		await("a release", func() bool {
			first, _ = calls.GetMsg(ctx, calls.CachedInfo().State.LastSeq+1, jetstream.WithGetMsgSubject("toolpool.default.call.ready.>"))
			return first != nil
		})
		return first.Time.Sub(killed).Seconds()
	})
	b.interleave(released)
	b.report(released)
	b.report(once("the slowest of them", "s", slices.Max(released.samples)), target{atMost: 5})
}
