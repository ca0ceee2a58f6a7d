package main

import (
	"context"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// workerMemory is resident memory: toolworker's when idle, and a Go worker's peak under load.
func (b *bench) workerMemory() {
	const calls = 10_000
	idle := newMeasure("an idle toolworker", "MiB", func() float64 {
		broker := b.startBroker()
		defer broker.stop()
		worker := b.startToolworker(broker.url)
		defer worker.stop()
		time.Sleep(time.Second)
		return worker.memory("VmRSS")
	})
	busy := newMeasure("a worker with 10,000 calls in flight", "MiB", func() float64 {
		tp := b.startToolpool("-slots", "10000", "-slow", "10s")
		defer tp.stop()
		done := make(chan struct{})
		go func() { defer close(done); tp.stream(calls, calls, "slow") }()
		await("all calls to be in flight", func() bool {
			return slices.ContainsFunc(must(tp.pool.Tools(context.Background())), func(t pool.ToolInfo) bool { return t.Running == calls })
		})
		<-done
		return tp.worker.memory("VmHWM")
	})
	b.interleave(idle, busy)
	b.report(idle, target{atMost: 40})
	b.report(busy, target{atMost: 220})
}

// callerMemory is the peak of `orchestrator call --file`. It is taken once, as it runs for minutes.
func (b *bench) callerMemory() {
	broker := b.startBroker()
	defer broker.stop()
	defer b.startToolworker(broker.url).stop()
	peak := func(name string, count int) *measure {
		return &measure{name: name, unit: "MiB", samples: []float64{b.callFile(broker.url, b.writeCalls(count))}}
	}
	small, large := peak("a batch of 100,000", 100_000), peak("a batch of 1,000,000", 1_000_000)
	b.report(small)
	b.report(large, target{of: small, atMost: 1.2})
}
