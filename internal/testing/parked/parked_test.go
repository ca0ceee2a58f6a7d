//go:build unix

// Package parked_test takes many parked calls through trimming and the death of every process.
package parked_test

import (
	"errors"
	"flag"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var calls = flag.Int("calls", 200, "how many calls are parked")

const lease = 2 * time.Second

func TestParkedCallsOutliveEveryProcess(t *testing.T) {
	broker := natsproc.Start(t)
	p := open(t, broker.URL)
	must(t, p.Configure(t.Context(), protocol.Settings{Lease: lease}))
	server := start(t, serverRole, broker.URL)
	await(t, "the server is the scheduler", func() bool { return scheduler(t, p) != "" })
	worker := start(t, workerRole, broker.URL)

	// The first tenth warms the processes up. A priority sends a batch by the scheduler, which stores its calls otherwise.
	tenth := *calls / 10
	batches := []struct {
		pool.Options
		size int
	}{{pool.Options{Run: "first"}, tenth}, {pool.Options{Run: "plain", Scope: "a"}, 4 * tenth}, {pool.Options{Run: "low", Scope: "b", Priority: protocol.PriorityLow}, *calls - 5*tenth}}
	var workerWas, serverWas usage
	parked := 0
	for i, batch := range batches {
		batch.Detach = true
		_, err := p.CallAll(t.Context(), pooltest.Calls("job", batch.size), batch.Options)
		must(t, err)
		parked += batch.size
		awaitParked(t, p, parked)
		if i == 0 {
			workerWas, serverWas = worker.usage(), server.usage()
		}
	}
	workerIs, serverIs := worker.usage(), server.usage()
	t.Logf("from %d to %d parked calls, the worker went from %+v to %+v, and the scheduler from %+v to %+v", tenth, parked, workerWas, workerIs, serverWas, serverIs)
	if scheduler(t, p) != worker.name && workerIs.HeapKiB > workerWas.HeapKiB+1024 {
		t.Error("the worker's memory has grown with the parked calls")
	}

	trim(t, p)
	worker.Kill()
	server.Kill()
	p.Close()
	broker.Kill()
	broker.Restart()
	server, p = start(t, serverRole, broker.URL), open(t, broker.URL)
	awaitParked(t, p, parked) // with no worker to tell the scheduler
	successor := start(t, workerRole, broker.URL)

	callBackTwice(t, server.name, worker.tokens)
	awaitParked(t, p, 0)
	for _, batch := range batches {
		results, err := p.CallAll(t.Context(), pooltest.Calls("job", batch.size), batch.Options)
		must(t, err)
		for _, r := range results {
			if r.Content != "done "+string(r.Key) || r.Attempts != 1 {
				t.Fatalf("call %s has %q after %d tries", r.Key, r.Content, r.Attempts)
			}
		}
	}
	if successor.Kill(); len(worker.tokens) != parked || len(successor.tokens) != 0 {
		t.Errorf("%d calls were handed over %d times, and %d more after the restart", parked, len(worker.tokens), len(successor.tokens))
	}
}

// await is pooltest.Eventually, with a patience that grows with the calls.
func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	start, patience := time.Now(), time.Minute+time.Duration(*calls)*20*time.Millisecond
	for ; !holds(); time.Sleep(min(10*time.Millisecond+time.Since(start)/10, time.Second)) {
		if time.Since(start) > patience {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
	t.Logf("%s after %s", what, time.Since(start).Round(time.Millisecond))
}

func scheduler(t *testing.T, p *pool.Pool) string {
	lease, err := dispatch.Of(p).Store().Scheduling.Lease(t.Context())
	must(t, err)
	return lease.Holder
}

func awaitParked(t *testing.T, p *pool.Pool, n int) {
	t.Helper()
	await(t, fmt.Sprint(n, " calls are parked, and no others wait"), func() bool {
		infos, err := p.Tools(t.Context())
		must(t, err)
		return infos[0].Parked == n && infos[0].Backlog+infos[0].Running == 0
	})
}

// trim returns once a call that is younger than all the parked ones has been trimmed.
func trim(t *testing.T, p *pool.Pool) {
	marker, err := p.Call(t.Context(), pooltest.ToolCall("no_such_tool", "{}"), pool.Options{})
	must(t, err)
	ended := time.Now()
	await(t, "one trim can take it all", func() bool { return time.Since(ended) > lease })
	must(t, p.Configure(t.Context(), protocol.Settings{Retention: lease}))
	await(t, "a later call is trimmed", func() bool {
		_, err := p.Life(t.Context(), marker.Key)
		return errors.Is(err, pool.ErrNotFound)
	})
	must(t, p.Configure(t.Context(), protocol.Settings{Retention: time.Hour}))
	stored := dispatch.Of(p).Store()
	c, err := stored.Calls.Outline(t.Context(), "low.0.0")
	must(t, err)
	if last, err := stored.Events.Last(t.Context(), c); err != nil || !last.Carried {
		t.Fatalf("the trim did not reach a parked call's log: %+v, %v", last, err)
	}
}

// callBackTwice sends each callback twice at once.
func callBackTwice(t *testing.T, address string, tokens []string) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 32}}
	defer client.CloseIdleConnections()
	var senders errgroup.Group
	senders.SetLimit(16)
	for _, token := range tokens {
		senders.Go(func() error {
			_, key, _ := strings.Cut(token, ".")
			var outcomes [2]string
			var both errgroup.Group
			for i := range outcomes {
				both.Go(func() error {
					answer, err := post(client, "http://"+address+"/v1/callbacks/"+token, "done "+key)
					outcomes[i] = gjson.Get(answer, "outcome").Str
					return err
				})
			}
			if err := both.Wait(); err != nil || min(outcomes[0], outcomes[1]) != "accepted" || max(outcomes[0], outcomes[1]) != "repeated" {
				return errors.Join(err, fmt.Errorf("the callbacks of %s were %q", key, outcomes))
			}
			return nil
		})
	}
	must(t, senders.Wait())
}
