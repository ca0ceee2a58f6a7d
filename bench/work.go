package main

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const inFlight = 256

// job is the arguments of every benchmarked call: about 200 bytes of JSON.
type job struct {
	N    int    `json:"n"`
	Text string `json:"text"`
}

var padding = strings.Repeat("x", 180)

func jobJSON(n int) json.RawMessage { return fmt.Appendf(nil, `{"n":%d,"text":"%s"}`, n, padding) }

// answer is the work that every system's worker does.
func (j job) answer() string { return strconv.Itoa(j.N) + ":" + strconv.Itoa(len(j.Text)) }

func verify(n int, got string) {
	if want := (job{n, padding}).answer(); got != want {
		panic(fmt.Sprintf("call %d gave %q, not %q", n, got, want))
	}
}

// caller makes call n, and verifies its result.
type caller func(n int)

// many makes count calls, width at a time.
func (call caller) many(count, width int) {
	var next atomic.Int64
	var group sync.WaitGroup
	for range width {
		group.Go(func() {
			for n := int(next.Add(1)); n <= count; n = int(next.Add(1)) {
				call(n)
			}
		})
	}
	group.Wait()
}

// waiters routes results to the calls that wait for them, for the systems that have no such part.
type waiters struct {
	count   atomic.Int64
	waiting sync.Map
}

func (w *waiters) add() (id string, result chan string) {
	id, result = strconv.FormatInt(w.count.Add(1), 10), make(chan string, 1)
	w.waiting.Store(id, result)
	return id, result
}

func (w *waiters) deliver(id, result string) {
	if waiter, ok := w.waiting.LoadAndDelete(id); ok {
		waiter.(chan string) <- result
	}
}
