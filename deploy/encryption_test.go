package deploy_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/filetest"
	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

func setKeys(t *testing.T, key, previous string) {
	t.Setenv("ORCHESTRATOR_PASSWORD", `"a"`)
	t.Setenv("WORKER_PASSWORD", `"b"`)
	t.Setenv("ENCRYPTION_KEY", `"`+key+`"`)
	t.Setenv("PREVIOUS_ENCRYPTION_KEY", `"`+previous+`"`)
}

// orchestratorAt is a broker at a URL, with the orchestrator's login.
type orchestratorAt string

func (url orchestratorAt) Connect(t testing.TB) *nats.Conn {
	conn, err := nats.Connect(string(url), nats.UserInfo("orchestrator", "a"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// It takes the steps of "Encryption at rest" in docs/brokers.md.
func TestAServerIsEncryptedAndRekeyed(t *testing.T) {
	const argument = "card-4111-1111"
	setKeys(t, "", "")
	s := natsproc.Start(t, "-c", "nats/encrypted-server.conf")
	dir, pay := filepath.Dir(s.LogFile), pooltest.NewProbe("pay", nil)
	restart := func(key, previous, remove string) {
		s.Kill()
		paths, _ := filepath.Glob(filepath.Join(dir, "jetstream/*/streams/*", remove))
		blocks, _ := filepath.Glob(filepath.Join(dir, "jetstream/*/streams/*/msgs/*.blk"))
		for _, block := range blocks {
			if info, err := os.Stat(block); err == nil && info.Size() == 0 && remove != "nothing" {
				paths = append(paths, block)
			}
		}
		for _, path := range paths {
			if err := os.RemoveAll(path); err != nil {
				t.Fatal(err)
			}
		}
		setKeys(t, key, previous)
		s.Restart()
	}
	runs := 0
	call := func(name string, readable bool) {
		t.Run(name, func(t *testing.T) {
			f := pooltest.FleetOn(t, orchestratorAt(s.URL))
			f.Serve(pay.Tool)
			for _, run := range []string{"plain", name} {
				pooltest.Want(t, f.Do("pay", `{"card": "`+argument+`"}`, pool.Options{Run: run}), "ok", argument)
			}
			runs++
			pay.WantRuns(t, runs)
		})
		s.Kill()
		if found := filetest.Holding(t, dir, argument); (len(found) > 0) != readable {
			t.Errorf("%s: the argument is in %v", name, found)
		}
	}
	call("plain", true)
	restart("first", "", "msgs/index.db")
	call("encrypted", false)
	for _, key := range []string{"", "wrong"} {
		restart(key, "", "nothing")
		if _, err := pool.Open(t.Context(), orchestratorAt(s.URL).Connect(t), pool.Config{}); err == nil || !strings.Contains(err.Error(), "encryption key") {
			t.Errorf("with the key %q, opening the pool gave %v", key, err)
		}
	}
	restart("second", "first", "obs")
	call("rekeyed", false)
	restart("second", "", "nothing")
	call("new-key-alone", false)
}

func TestTheEncryptedClusterKeepsItsOtherSettings(t *testing.T) {
	setKeys(t, "12e4", "")
	t.Setenv("ROUTE_PASSWORD", `"c"`)
	t.Setenv("ROUTES", "[]")
	o, err := server.ProcessConfigFile("nats/encrypted-cluster.conf")
	if err != nil {
		t.Fatal(err)
	}
	if o.JetStreamKey != "12e4" || o.SyncInterval != time.Second || o.Cluster.Name != "toolpool" || len(o.Users) != 2 {
		t.Errorf("it has key %q, sync interval %s, cluster %q and %d users", o.JetStreamKey, o.SyncInterval, o.Cluster.Name, len(o.Users))
	}
}
