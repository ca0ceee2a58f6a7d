package main

import (
	"fmt"
	"os"
	"strconv"
	"time"
)

const throughputCalls = 20_000

// throughput is measured with 256 calls in flight.
func (b *bench) throughput() {
	bare, tp, peer := b.startBare(), b.startToolpool(), b.startAsynq()
	claiming := b.startBare("claim")
	defer bare.stop()
	defer claiming.stop()
	defer tp.stop()
	broker := b.startBroker()
	defer broker.stop()
	defer b.startToolworker(broker.url).stop()
	file := b.writeCalls(50_000)

	var costs []string
	rate := func(name string, s system, work func()) *measure {
		i := len(costs)
		costs = append(costs, "")
		return perSecond(name, throughputCalls, func() { costs[i] = name + ": " + s.cpuPerCall(throughputCalls, work) })
	}
	limit := rate("bare", bare, func() { bare.call.many(throughputCalls, inFlight) })
	floor := rate("bare with a claim", claiming, func() { claiming.call.many(throughputCalls, inFlight) })
	asynq := rate("asynq", peer, func() { peer.call.many(throughputCalls, inFlight) })
	read := rate("toolpool, read-only", tp.system, func() { tp.stream(throughputCalls, inFlight, "read") })
	write := rate("toolpool, side effects", tp.system, func() { tp.stream(throughputCalls, inFlight, "write") })
	singles := rate("toolpool, single calls", tp.system, func() { tp.one("read").many(throughputCalls, inFlight) })
	command := perSecond("orchestrator call --file", file.count, func() { b.callFile(broker.url, file) })
	defer peer.onlyDuring(asynq)()
	b.interleave(limit, floor, read, write, singles, asynq, command)
	b.report(limit)
	b.report(floor, target{of: limit}, target{of: asynq})
	b.report(read, target{of: limit, atLeast: 0.45}, target{of: asynq, atLeast: 1.4})
	b.report(write, target{of: limit, atLeast: 0.45}, target{of: asynq, atLeast: 1.4})
	b.report(singles, target{of: limit})
	b.report(command, target{of: limit, atLeast: 0.5})
	b.report(asynq, target{of: limit})
	fmt.Println("\nCPU for each call in the last round, in the caller, the server and the worker:")
	for _, cost := range costs {
		fmt.Println("-", cost)
	}
}

func (s system) cpuPerCall(count int, work func()) (cost string) {
	pids := []int{os.Getpid(), s.server.Process.Pid, s.worker.Process.Pid}
	var before []time.Duration
	for _, pid := range pids {
		before = append(before, cpuTime(pid))
	}
	work()
	for i, pid := range pids {
		cost += fmt.Sprintf("%d µs  ", (cpuTime(pid)-before[i]).Microseconds()/int64(count))
	}
	return cost
}

// size is throughput in a pool with a long history, and in one with many tools.
func (b *bench) size() {
	const retained, toolCount = 500_000, 100
	full, wide := b.startToolpool(), b.startToolpool("-tools", strconv.Itoa(toolCount))
	defer full.stop()
	defer wide.stop()
	before := full.server.memory("VmRSS")
	full.stream(retained, 0, "read")
	time.Sleep(30 * time.Second) // the broker drops its write caches
	perCall := &measure{name: "the broker's memory for each retained call", unit: "bytes"}
	perCall.samples = []float64{(full.server.memory("VmRSS") - before) * (1 << 20) / retained}

	var names []string
	for i := range toolCount {
		names = append(names, "tool"+strconv.Itoa(i))
	}
	empty := newMeasure("an empty pool", "calls/s", func() float64 {
		fresh := b.startToolpool()
		defer fresh.stop()
		fresh.stream(1000, inFlight, "read")
		return throughputCalls / seconds(func() { fresh.stream(throughputCalls, inFlight, "read") })
	})
	long := perSecond("500,000 calls retained", throughputCalls, func() { full.stream(throughputCalls, inFlight, "read") })
	many := perSecond("calls spread over 100 tools", throughputCalls, func() { wide.stream(throughputCalls, inFlight, names...) })
	b.interleave(empty, long, many)
	b.report(empty)
	b.report(long, target{of: empty, atLeast: 0.8})
	b.report(many, target{of: empty, atLeast: 0.8})
	b.report(perCall)
}
