package main

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// turn times whole agent runs: a scripted turn of calls, and then an answer.
func (b *bench) turn() {
	bare, tp := b.startBare(), b.startToolpool()
	defer bare.stop()
	defer tp.stop()
	run := func(name, tool string, count int) *measure {
		calls := make([]protocol.ToolCall, count)
		for n := range calls {
			calls[n] = toolCall(tool, n)
		}
		a := must(agent.New(tp.pool, agent.Config{Model: script.New(script.Turn{Calls: calls}, script.Turn{Say: "Done."})}))
		return newMeasure(name, "ms", func() float64 {
			return 1e3 * seconds(func() {
				for n, message := range must(a.Run(context.Background(), "Go.", agent.Options{})).Messages[2 : 2+count] {
					verify(n, message.Result.Content)
				}
			})
		})
	}
	one, fanned := run("one call of 100 ms", "slow", 1), run("64 calls of 100 ms", "slow", 64)
	limit := newMeasure("bare, 1,000 calls", "ms", func() float64 { return 1e3 * seconds(func() { bare.call.many(1000, inFlight) }) })
	thousand, more := run("1,000 no-op calls", "read", 1000), run("4,000 no-op calls", "read", 4000)
	b.interleave(one, fanned, limit, thousand, more)
	b.report(one)
	b.report(fanned, target{of: one, atMost: 1.15})
	b.report(limit)
	b.report(thousand, target{of: limit, atMost: 3})
	b.report(more, target{of: thousand, atMost: 4.5})
}

// scaling gives each worker the same share of a batch of 100 ms calls, so linear means equal rates a worker.
func (b *bench) scaling() {
	const slots, perWorker = 32, 32 * 30
	var measures []*measure
	for _, workers := range []int{1, 2, 4, 8} {
		tp := b.startToolpool("-slots", fmt.Sprint(slots))
		defer tp.stop()
		for range workers - 1 {
			defer b.start("toolpool", "-slots", fmt.Sprint(slots), "-nats", tp.server.url).stop()
		}
		m := perSecond(fmt.Sprintf("a fleet of %d", workers), perWorker, func() { tp.stream(workers*perWorker, 0, "slow") })
		m.unit += " a worker"
		measures = append(measures, m)
	}
	b.interleave(measures...)
	b.report(measures[0])
	for _, m := range measures[1:] {
		b.report(m, target{of: measures[0], atLeast: 0.95})
	}
}
