package natsproc_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
)

func TestMain(m *testing.M) {
	natsproc.Main()
	goleak.VerifyTestMain(m)
}

func connect(t *testing.T, url string, opts ...nats.Option) jetstream.JetStream {
	t.Helper()
	conn, err := nats.Connect(url, append(opts, nats.NoReconnect())...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

func TestKilledServerComesBackWithItsStore(t *testing.T) {
	s := natsproc.Start(t)
	if _, err := connect(t, s.URL).CreateStream(t.Context(), jetstream.StreamConfig{Name: "kept"}); err != nil {
		t.Fatal(err)
	}
	s.Kill()
	if conn, err := nats.Connect(s.URL); err == nil {
		conn.Close()
		t.Fatal("a killed server took a connection")
	}
	s.Restart()
	if _, err := connect(t, s.URL).Stream(t.Context(), "kept"); err != nil {
		t.Fatal(err)
	}
}

func TestConfigFileAppliesButForItsAddress(t *testing.T) {
	file := filepath.Join(t.TempDir(), "nats.conf")
	if err := os.WriteFile(file, []byte("listen: 127.0.0.1:1\nmax_payload: 4096\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	if got := connect(t, natsproc.Start(t, "-c", file).URL).Conn().MaxPayload(); got != 4096 {
		t.Errorf("max payload = %d, want 4096", got)
	}
}

func TestClusterPlacesThreeReplicas(t *testing.T) {
	js := connect(t, natsproc.Cluster(t).URL)
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "wide", Replicas: 3}); err != nil {
		t.Fatal(err)
	}
}
