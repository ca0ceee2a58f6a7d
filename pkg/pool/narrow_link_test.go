package pool_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// narrowLink is a pool, and a slow connection to its broker.
type narrowLink struct {
	*pooltest.Fleet
	*proxytest.Traffic
	conn *nats.Conn
}

func newNarrowLink(t *testing.T, bytesPerSecond int) narrowLink {
	f := pooltest.NewFleet(t, protocol.Settings{Lease: 4 * time.Second})
	proxy := proxytest.Start(t, f.Server.URL)
	traffic := proxy.Narrow(bytesPerSecond)
	conn, err := broker.Connect(f.Ctx, proxy.URL)
	f.Must(err)
	t.Cleanup(conn.Close)
	return narrowLink{f, traffic, conn}
}

func (l narrowLink) open(t *testing.T) *pool.Pool {
	p, err := pool.Open(l.Ctx, l.conn, pool.Config{})
	l.Must(err)
	t.Cleanup(p.Close)
	return p
}

// filler answers with size bytes.
func filler(size int) *tools.Tool {
	return tools.Raw(protocol.ToolSpec{Name: "fill", Description: "Fill."}, func(context.Context, json.RawMessage) (protocol.Result, error) {
		return protocol.Result{Content: strings.Repeat("x", size)}, nil
	}, tools.Concurrency(64))
}

func fillAtOnce(t *testing.T, p *pool.Pool, count int, args string) {
	var calls sync.WaitGroup
	for range count {
		calls.Go(func() {
			if result, err := p.Call(t.Context(), pooltest.ToolCall("fill", args), pool.Options{}); err != nil || result.Error != nil {
				t.Errorf("a call gave %v, %v", err, result.Error)
			}
		})
	}
	calls.Wait()
}

func wantCarriedOnce(t *testing.T, carried *atomic.Int64, payload int) {
	t.Helper()
	if got := int(carried.Load()); got > payload+payload/5 {
		t.Errorf("the link carried %d bytes for %d", got, payload)
	}
}

func TestLargeResultsCrossANarrowLinkOnceAndLetHeartbeatsThrough(t *testing.T) {
	t.Parallel()
	const count, size = 24, 260 << 10
	l := newNarrowLink(t, 1<<20)
	pooltest.Start(t, l.conn, worker.Config{Tools: []*tools.Tool{filler(size)}})
	// A heartbeat that queues behind the results comes after nearly all of them.
	var sinceBeat, longest atomic.Int64
	watcher := l.Broker.Connect(t)
	_, err := watcher.Subscribe("toolpool.default.>", func(msg *nats.Msg) {
		longest.Store(max(longest.Load(), sinceBeat.Add(int64(len(msg.Data)))))
		if strings.Contains(msg.Subject, ".worker.") {
			sinceBeat.Store(0)
		}
	})
	l.Must(err)
	l.Must(watcher.Flush())

	fillAtOnce(t, l.Pool, count, `{}`)
	wantCarriedOnce(t, &l.ToServer, count*size)
	if longest.Load() > count*size*3/4 {
		t.Errorf("%d bytes came between two heartbeats", longest.Load())
	}
}

func TestLargeArgumentsCrossANarrowLinkOnce(t *testing.T) {
	t.Parallel()
	for count, size := range map[int]int{16: 260 << 10, 40: 100 << 10} { // in chunks, and whole
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			l := newNarrowLink(t, 1<<20)
			l.Serve(filler(1))
			fillAtOnce(t, l.open(t), count, `{"text":"`+strings.Repeat("x", size)+`"}`)
			wantCarriedOnce(t, &l.ToServer, count*size)
		})
	}
}

func TestLargeResultsAreReadOnceOverANarrowLink(t *testing.T) {
	t.Parallel()
	const count, size = 12, 260 << 10
	l := newNarrowLink(t, 1<<20)
	l.Serve(filler(size))
	fillAtOnce(t, l.open(t), count, `{}`)
	wantCarriedOnce(t, &l.ToClient, count*size*4/3) // in base64
}

func TestAMessageSlowerThanItsTimeoutIsNotSentAgain(t *testing.T) {
	t.Parallel()
	const size = 240 << 10
	l := newNarrowLink(t, 80<<10)
	l.Serve(filler(1))
	fillAtOnce(t, l.open(t), 1, `{"text":"`+strings.Repeat("x", size)+`"}`)
	l.Must(l.conn.Flush())
	wantCarriedOnce(t, &l.ToServer, size)
}
