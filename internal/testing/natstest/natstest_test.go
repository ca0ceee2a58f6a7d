package natstest_test

import (
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func jetStream(t *testing.T, conn *nats.Conn) jetstream.JetStream {
	js, err := jetstream.New(conn)
	if err != nil {
		t.Fatal(err)
	}
	return js
}

func TestRestartKeepsPortAndStore(t *testing.T) {
	s := natstest.Start(t)
	if _, err := jetStream(t, s.Connect(t)).CreateStream(t.Context(), jetstream.StreamConfig{Name: "S"}); err != nil {
		t.Fatal(err)
	}
	s.Restart()
	if _, err := jetStream(t, s.Connect(t)).Stream(t.Context(), "S"); err != nil {
		t.Fatal(err)
	}
}

func TestClusterPlacesThreeReplicasAtOnce(t *testing.T) {
	js := jetStream(t, natstest.Cluster(t).Connect(t))
	if _, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "S", Replicas: 3}); err != nil {
		t.Fatal(err)
	}
}
