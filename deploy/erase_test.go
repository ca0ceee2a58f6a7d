package deploy_test

import (
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestAnEraseReachesEveryReplicaAndALimitedWorker(t *testing.T) {
	t.Setenv("ORCHESTRATOR_PASSWORD", `"a"`)
	t.Setenv("WORKER_PASSWORD", `"b"`)
	t.Setenv("ROUTE_PASSWORD", `"c"`)
	t.Setenv("ROUTES", "[]") // natsproc gives each node its routes
	nodes := natsproc.Cluster(t, "-c", "nats/cluster.conf")
	connect := func(opts ...nats.Option) *nats.Conn {
		conn, err := broker.Connect(t.Context(), nodes.URL, opts...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		return conn
	}
	p, err := pool.Open(t.Context(), connect(nats.UserInfo("orchestrator", "a")), pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Configure(t.Context(), protocol.Settings{Replicas: 3, Lease: 2 * time.Second}); err != nil {
		t.Fatal(err)
	}
	lookup := pooltest.NewProbe("lookup", nil, tools.ReadOnly(), tools.Cache(time.Hour))
	pooltest.Start(t, connect(nats.UserInfo("worker", "b"), nats.CustomInboxPrefix("_WORKER")), worker.Config{Tools: []*tools.Tool{lookup.Tool}})
	for _, scope := range []string{"zebracorp", "yakcorp"} {
		if _, err := p.Call(t.Context(), pooltest.ToolCall("lookup", `{"text":"`+scope+`"}`), pool.Options{Scope: scope}); err != nil {
			t.Fatal(err)
		}
	}

	if erased, err := p.Erase(t.Context(), pool.EraseOptions{Scope: "zebracorp"}); err != nil || erased.Calls != 1 || erased.CacheEntries != 1 {
		t.Fatalf("it erased %+v, %v", erased, err)
	}
	for _, node := range nodes.Servers {
		streams := filepath.Join(filepath.Dir(node.LogFile), "jetstream", "TOOLPOOL") // the Raft logs lie elsewhere
		pooltest.Eventually(t, node.Name+" has only the other scope's messages", func() bool {
			return messageFilesHold(streams, "yakcorp") && !messageFilesHold(streams, "zebracorp")
		})
	}
}

func messageFilesHold(dir, text string) (found bool) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		data, _ := os.ReadFile(path) // the broker replaces files meanwhile
		found = found || filepath.Ext(path) == ".blk" && bytes.Contains(data, []byte(text))
		return nil
	})
	return found
}
