package main

import "syscall"

// latency is the median round trip of calls made one after another.
func (b *bench) latency() {
	redis := b.startRedis()
	defer redis.stop()
	bare, tp, peer := b.startBare(), b.startToolpool("-redis", redis.url), b.startAsynq()
	claiming := b.startBare("claim")
	defer bare.stop()
	defer claiming.stop()
	defer tp.stop()
	tp.one("cached")(0)

	limit, read, write := p50("bare", bare.call), p50("toolpool, read-only", tp.one("read")), p50("toolpool, side effects", tp.one("write"))
	hit, asynq := p50("toolpool, Redis cache hit", tp.hit), p50("asynq", peer.call)
	floor := p50("bare with a claim", claiming.call)
	defer peer.onlyDuring(asynq)()
	b.interleave(limit, floor, read, write, hit, asynq)
	b.report(limit)
	b.report(floor, target{of: limit})
	b.report(read, target{of: limit, atMost: 1.8})
	b.report(write, target{of: limit, atMost: 1.8})
	b.report(hit, target{of: read, atMost: 1.5})
	b.report(asynq, target{of: limit})
}

func p50(name string, call caller) *measure { return p50Of(1000, name, call) }

func p50Of(count int, name string, call caller) *measure {
	return newMeasure(name, "µs", func() float64 {
		times := make([]float64, count)
		for n := range times {
			times[n] = 1e6 * seconds(func() { call(n) })
		}
		return median(times)
	})
}

// onlyDuring suspends a system's worker except while m is taken, so that its polling does not
// slow the other systems. It returns what stops the system.
func (s system) onlyDuring(m *measure) (stop func()) {
	signal := func(sig syscall.Signal) { check(s.worker.Process.Signal(sig)) }
	signal(syscall.SIGSTOP)
	take := m.take
	m.take = func() float64 {
		signal(syscall.SIGCONT)
		defer signal(syscall.SIGSTOP)
		return take()
	}
	return func() { signal(syscall.SIGCONT); s.stop() }
}
