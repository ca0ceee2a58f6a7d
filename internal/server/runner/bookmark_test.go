package runner_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// addEndedRuns stores runs that a server has finished, named ended0 and on.
func (d driven) addEndedRuns(count int) {
	for n := range count {
		run := &store.Run{ID: fmt.Sprint("ended", n), Nonce: protocol.NewID(), Setup: json.RawMessage(`{"toolpool_served":true}`)}
		d.Must(d.Store().Runs.Create(d.Ctx, run))
		d.Must(d.Store().Runs.AppendStep(d.Ctx, run.ID, &store.Step{}, &store.Step{Status: protocol.RunOK}))
	}
}

// countEndedReads returns a function that counts the reads, from now on, of those runs' steps.
func (d driven) countEndedReads(t *testing.T) func() int64 {
	var reads atomic.Int64
	watcher := d.Broker.Connect(t)
	sub, err := watcher.Subscribe("$JS.API.STREAM.MSG.GET.TOOLPOOL_default_RUNS", func(msg *nats.Msg) {
		if strings.Contains(string(msg.Data), ".run.ended") {
			reads.Add(1)
		}
	})
	d.Must(err)
	d.Must(watcher.Flush())
	return func() int64 {
		d.Must(watcher.Flush())
		pooltest.Eventually(t, "every read is counted", func() bool { n, _, _ := sub.Pending(); return n == 0 })
		return reads.Load()
	}
}

func TestAServerThatStartsPassesOverEndedRunsAndFindsAnOlderOpenOne(t *testing.T) {
	t.Parallel()
	d := startRun(t)
	d.addEndedRuns(300)
	ctx, stop := context.WithCancel(d.Ctx)
	var first sync.WaitGroup
	first.Go(newRunner(ctx, d.Pool).Run)
	pooltest.Eventually(t, "the first server has left a bookmark", func() bool {
		mark, err := d.Store().Runs.Bookmark(d.Ctx, nil)
		return err == nil && mark.Through > 0
	})
	stop()
	first.Wait()

	reads := d.countEndedReads(t)
	d.startPeer(t)
	d.proxy.Cut()
	pooltest.Eventually(t, "the next server has finished the run", func() bool { return d.status() == protocol.RunOK })
	if n := reads(); n > 0 {
		t.Errorf("it read %d runs that had ended", n)
	}
}

func TestALatePageOfRunsReadsNoEarlierPage(t *testing.T) {
	t.Parallel()
	d := startRun(t)
	d.addEndedRuns(100)
	reads := d.countEndedReads(t)
	var ids []string
	for run, err := range agent.Search(d.Ctx, d.Pool, agent.Filter{Before: "ended2"}) {
		d.Must(err)
		ids = append(ids, run.Run)
	}
	if got := strings.Join(ids, " "); got != "ended1 ended0 r" || reads() > 10 {
		t.Errorf("the page has %s, and took %d reads", got, reads())
	}
}
