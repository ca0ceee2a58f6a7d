package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const farCalls, farLatency = 200, 50 * time.Millisecond

// history times the commands that read a batch back, against the command that ran it. Each round has a new broker.
func (b *bench) history() {
	file := b.writeCalls(b.historyCalls)
	timed := func(name string) *measure { return &measure{name: name, unit: "s"} }
	run, export, sparse := timed(fmt.Sprintf("run %d calls", file.count)), timed("export them"), timed("a scope that matches none")
	attach, replay, cancel := timed("attach to them"), timed("replay --diff"), timed("cancel as many, all queued")
	submitFar, attachFar := timed(fmt.Sprintf("submit %d calls at %s", farCalls, farLatency)), timed("attach to those")
	for range b.rounds {
		dir := must(os.MkdirTemp(b.dir, "broker"))
		server := b.start("broker", dir)
		worker := b.startToolworker(server.url)
		take := func(m *measure, lines int, want func(n int) string, args ...string) {
			m.samples = append(m.samples, seconds(func() { b.expectLines(lines, want, append(args, "--nats", server.url, "--json")) }))
		}
		answer := func(n int) string { return `"content":"` + strconv.Itoa(3*n) + `"` }
		take(run, file.count, answer, "call", "--file", file.path, "--id", "batch")
		take(export, file.count, answer, "calls")
		take(sparse, 0, nil, "calls", "--scope", "nobody")
		take(attach, file.count, answer, "call", "--file", file.path, "--id", "batch")
		take(replay, file.count, func(int) string { return `"changed":false` }, "replay", "--run", "batch", "--diff")
		submitFar.samples = append(submitFar.samples, callFromAfar(server.url))
		attachFar.samples = append(attachFar.samples, callFromAfar(server.url))
		worker.stop()
		queue := b.program("orchestrator", "call", "--file", file.path, "--id", "queued", "--detach", "--nats", server.url, "--json")
		check(queue.Run())
		take(cancel, file.count, func(int) string { return `"kind":"cancelled"` }, "cancel", "queued")
		server.stop()
		check(os.RemoveAll(dir))
	}
	b.report(run)
	b.report(export, target{of: run, atMost: 0.33})
	b.report(sparse, target{of: run})
	b.report(attach, target{of: run, atMost: 0.5})
	b.report(cancel, target{of: run, atMost: 0.5})
	b.report(replay, target{of: run, atMost: 1.5})
	b.report(submitFar)
	b.report(attachFar, target{of: submitFar, atMost: 2})
}

// expectLines runs orchestrator, which must print count lines, each with the text that want gives for it.
func (b *bench) expectLines(count int, want func(n int) string, args []string) {
	cmd := b.program("orchestrator", args...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	lines := bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	n := 0
	for ; lines.Scan(); n++ {
		if n >= count || !bytes.Contains(lines.Bytes(), []byte(want(n))) {
			panic(fmt.Sprintf("line %d of %v is %s", n, args, lines.Bytes()))
		}
	}
	if err := cmd.Wait(); err != nil || n != count {
		panic(fmt.Sprintf("%v printed %d lines of %d: %v: %s", args, n, count, err, &stderr))
	}
}

// callFromAfar returns the seconds that a distant caller, with its pool just opened, waits for the results of one batch.
// The batch is always the same.
func callFromAfar(url string) float64 {
	ctx, owner := context.Background(), &proxyOwner{}
	proxy := proxytest.Start(owner, url)
	defer owner.closeProxy()
	proxy.Far(farLatency)
	conn := must(broker.Connect(ctx, proxy.URL))
	defer conn.Close()
	p := must(pool.Open(ctx, conn, pool.Config{}))
	defer p.Close()
	calls := make([]protocol.ToolCall, farCalls)
	for n := range calls {
		calls[n] = protocol.ToolCall{Name: "calculator", Args: fmt.Appendf(nil, `{"expression":"%d*3"}`, n)}
	}
	return seconds(func() {
		for n, result := range must(p.CallAll(ctx, calls, pool.Options{Run: "far"})) {
			if result.Content != strconv.Itoa(3*n) {
				panic(fmt.Sprintf("call %d gave %q", n, result.Content))
			}
		}
	})
}

// proxyOwner is as much of a test as proxytest needs.
type proxyOwner struct {
	testing.TB
	closeProxy func()
}

func (*proxyOwner) Helper()            {}
func (*proxyOwner) Fatal(args ...any)  { panic(fmt.Sprint(args...)) }
func (o *proxyOwner) Cleanup(f func()) { o.closeProxy = f }
