package store_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func connect(t *testing.T, url string, opts ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := broker.Connect(t.Context(), url, opts...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// tryOpen opens the default pool, and closes it.
func tryOpen(t *testing.T, conn *nats.Conn) error {
	s, err := store.Open(t.Context(), conn, "", 0)
	if err == nil {
		s.Close()
	}
	return err
}

func says(err error, text string) bool { return strings.Contains(fmt.Sprint(err), text) }

// streams returns the names of the streams in a server's own JetStream.
func streams(t *testing.T, at *natstest.Server) (js jetstream.JetStream, names []string) {
	t.Helper()
	js, err := jetstream.New(at.Connect(t))
	if err != nil {
		t.Fatal(err)
	}
	for name := range js.StreamNames(t.Context()).Name() {
		names = append(names, name)
	}
	return js, names
}

func deleteStreams(t *testing.T, at *natstest.Server) {
	t.Helper()
	js, names := streams(t, at)
	for _, name := range names {
		if err := js.DeleteStream(t.Context(), name); err != nil {
			t.Fatal(err)
		}
	}
}

func wantNoStreams(t *testing.T, at *natstest.Server) {
	t.Helper()
	if _, names := streams(t, at); len(names) > 0 {
		t.Errorf("a second pool was made: %v", names)
	}
}

func TestALeafJoinsTheHubsPoolByItsDomain(t *testing.T) {
	t.Parallel()
	hub := natstest.Hub(t, "hub")
	leaf := natstest.Leaf(t, hub, "edge")
	f, pay := pooltest.FleetOn(t, hub, protocol.Settings{Lease: 10 * time.Second}), pooltest.NewProbe("pay", nil)
	natstest.AwaitLink(t, hub, leaf)
	conn := connect(t, leaf.URL, broker.Domain("hub"))
	if store.Missing(f.Ctx, conn, "default") || !store.Missing(f.Ctx, conn, "other") {
		t.Fatal("Missing did not ask the hub")
	}
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{pay.Tool}})
	pooltest.WantAll(t, f.Background(pool.Options{}, pooltest.Calls("pay", 200)...)(), "ok")
	f.AwaitIdle() // so the acknowledgements have crossed the link

	// The hub's republished events cross it too.
	s, err := store.Open(f.Ctx, conn, "", 0)
	f.Must(err)
	defer s.Close()
	heard, hear := context.WithCancel(f.Ctx)
	stop, err := s.Live.Watch(store.Watch{OnlyResults: true}, func(protocol.Key, *store.News) { hear() })
	f.Must(err)
	defer stop()
	f.Serve(pay.Tool)
	p, err := pool.Open(f.Ctx, conn, pool.Config{})
	f.Must(err)
	defer p.Close()
	for range 20 {
		result, err := p.Call(f.Ctx, pooltest.ToolCall("pay", `{}`), pool.Options{})
		f.Must(err)
		pooltest.Want(t, result, "ok")
	}
	<-heard.Done()
	f.Must(f.Ctx.Err())
	pay.WantRuns(t, 220)
	wantNoStreams(t, leaf)
}

func TestNoSecondPoolIsMadeAcrossALeafLink(t *testing.T) {
	t.Parallel()
	for _, domains := range [][2]string{{"hub", "edge"}, {"", "edge"}, {"", ""}} {
		for _, hubFirst := range []bool{true, false} {
			t.Run(fmt.Sprint(domains, hubFirst), func(t *testing.T) {
				t.Parallel()
				hub := natstest.Hub(t, domains[0])
				leaf := natstest.Leaf(t, hub, domains[1])
				first, second := leaf, hub
				if hubFirst {
					first, second = hub, leaf
				}
				pooltest.Open(t, first).Close()
				natstest.AwaitLink(t, hub, leaf)
				if err := tryOpen(t, second.Connect(t)); !says(err, "NATS_DOMAIN") {
					t.Errorf("got %v, want advice to name the domain", err)
				}
				wantNoStreams(t, second)
				if err := tryOpen(t, first.Connect(t)); err != nil {
					t.Errorf("the one pool gave %v", err)
				}
				js, _ := streams(t, first)
				for info := range js.ListStreams(t.Context()).Info() {
					if info.State.LastSeq > 0 && !strings.HasSuffix(info.Config.Name, "CONFIG") {
						t.Errorf("a probe was stored in %s", info.Config.Name)
					}
				}
				if s, err := store.Open(t.Context(), second.Connect(t), "other", 0); err != nil {
					t.Errorf("a pool of another name gave %v", err)
				} else {
					s.Close()
				}
			})
		}
	}
}

func TestALostPoolIsNotMadeAgainBesideAnother(t *testing.T) {
	t.Parallel()
	hub := natstest.Hub(t, "hub")
	leaf := natstest.Leaf(t, hub, "edge")
	natstest.AwaitLink(t, hub, leaf)
	s, err := store.Open(t.Context(), leaf.Connect(t), "", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	deleteStreams(t, leaf)
	natstest.AwaitLink(t, hub, leaf)
	pooltest.Open(t, hub)
	natstest.AwaitLink(t, hub, leaf)
	if _, err := s.Presence.WorkerIDs(t.Context()); !says(err, "NATS_DOMAIN") {
		t.Errorf("got %v, want advice to name the domain", err)
	}
	wantNoStreams(t, leaf)
}

func TestTwoPoolsSideBySideStartNoCallUntilOneIsGone(t *testing.T) {
	t.Parallel()
	const advice = "two streams take"
	hub := natstest.Hub(t, "hub")
	pooltest.Open(t, hub).Close()
	hub.Stop() // so the leaf cannot know of its pool
	leaf := natstest.Leaf(t, hub, "edge")
	f, pay := pooltest.FleetOn(t, leaf), pooltest.NewProbe("pay", nil)
	w := f.Serve(pay.Tool)
	hub.Restart()
	natstest.AwaitLink(t, hub, leaf)

	for _, conn := range []*nats.Conn{hub.Connect(t), leaf.Connect(t), connect(t, leaf.URL, broker.Domain("hub"))} {
		pooltest.Eventually(t, "a new process is refused", func() bool { return says(tryOpen(t, conn), advice) })
	}
	pooltest.Eventually(t, "a running caller is refused", func() bool {
		_, err := f.Call(f.Ctx, pooltest.ToolCall("pay", `{}`), pool.Options{Deadline: time.Second})
		return says(err, advice)
	})
	pooltest.Eventually(t, "the running worker is not ready", func() bool { return w.Ready() != nil })

	deleteStreams(t, hub)
	pooltest.Eventually(t, "calls run again", func() bool {
		result, err := f.Call(f.Ctx, pooltest.ToolCall("pay", `{}`), pool.Options{})
		return err == nil && result.Status == protocol.StatusOK
	})
}

func TestAClusterIsNotTakenForTwoPools(t *testing.T) {
	t.Parallel()
	nodes := natstest.Cluster(t)
	openAtOnce := func(servers []*natstest.Server) {
		var opening sync.WaitGroup
		for i := range 6 {
			conn := servers[i%len(servers)].Connect(t)
			opening.Go(func() {
				if err := tryOpen(t, conn); err != nil {
					t.Error(err)
				}
			})
		}
		opening.Wait()
	}
	openAtOnce(nodes.Servers) // each finds streams that the others have just made
	pooltest.Open(t, nodes, protocol.Settings{Replicas: 3}).Close()

	js, _ := streams(t, nodes.Servers[0])
	var leader string
	pooltest.Eventually(t, "the copies are current", func() bool {
		current := 0
		for info := range js.ListStreams(t.Context()).Info() {
			if peers := info.Cluster.Replicas; len(peers) == 2 && peers[0].Current && peers[1].Current {
				current++
			}
			if strings.HasSuffix(info.Config.Name, "WORKERS") {
				leader = info.Cluster.Leader
			}
		}
		return current == 6
	})
	i := int(leader[1] - '0')
	nodes.Servers[i].Stop()
	openAtOnce([]*natstest.Server{nodes.Servers[(i+1)%3], nodes.Servers[(i+2)%3]}) // while they elect
}
