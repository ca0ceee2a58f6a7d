package main

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// takeover is the time from a worker's SIGKILL until another has answered its read-only calls, at default settings.
func (b *bench) takeover() {
	const calls = 16
	round := 0
	m := newMeasure("a killed worker's read-only calls are answered", "s", func() float64 {
		ctx := context.Background()
		f := b.startToolpool("-slow", "1h", "-slots", "16")
		defer f.server.stop()
		defer f.disconnect()
		answered := make(chan protocol.Result)
		for n := range calls {
			go func() {
				result := must(f.pool.Call(ctx, toolCall("slow", n), pool.Options{}))
				verify(n, result.Content)
				answered <- result
			}()
		}
		await("the calls to start", func() bool {
			running := 0
			for record, err := range f.pool.History(ctx, pool.Filter{}) {
				if must(record, err).State == protocol.StateRunning {
					running++
				}
			}
			return running == calls
		})
		heir := b.start("toolpool", "-slow", "0s", "-nats", f.server.url)
		defer heir.stop()
		// The rounds' kills are spread over the time between two heartbeats.
		beat := must(f.pool.Info(ctx)).Settings.Lease / 4
		time.Sleep(beat + beat*time.Duration(round)/time.Duration(b.rounds))
		round++
		check(f.worker.Process.Kill())
		return seconds(func() {
			_ = f.worker.Wait() // it reports the kill
			for range calls {
				if (<-answered).Attempts != 2 {
					panic("a call was not taken over")
				}
			}
		})
	})
	b.interleave(m)
	b.report(m, target{atMost: 12})
}
