package store_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/jwt/v2"
	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func wantNamed(t *testing.T, err error, setting string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), setting) {
		t.Errorf("got %v, want an error that names %s", err, setting)
	}
}

func TestAPoolFitsABrokerThatRequiresMaxBytes(t *testing.T) {
	t.Parallel()
	for setting, limits := range map[string]string{
		"max_storage": "max_file: 200MB", "max_stream_bytes": "disk_max_stream_bytes: 40MB", "max_file_store": "max_streams: 7",
	} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			f := pooltest.FleetOn(t, natstest.Start(t, natstest.Account(t, "max_bytes_required: true, "+limits),
				func(o *server.Options) { o.JetStreamMaxStore = 250 << 20 }))
			f.Serve(pooltest.NewProbe("echo", nil).Tool)
			large := `{"s":"` + strings.Repeat("x", 1<<20) + `"}`
			pooltest.Want(t, f.Do("echo", large), "ok")
			wantNamed(t, f.Configure(f.Ctx, protocol.Settings{MaxBytes: 1 << 30}), setting)
			f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 40 << 20}))
			stream, err := f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_EVENTS")
			f.Must(err)
			if limit := stream.CachedInfo().Config.MaxBytes; limit != 40<<20 {
				t.Errorf("the stream may hold %d bytes", limit)
			}
			pooltest.Want(t, f.Do("echo", large), "ok")
		})
	}
}

// A server deletes a stream's oldest messages when its limit is lowered past them.
func TestLoweringTheBudgetDeletesNothing(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, natstest.Start(t, natstest.Account(t, "max_bytes_required: true")), protocol.Settings{Lease: time.Hour})
	echo := pooltest.NewProbe("echo", nil)
	f.Serve(echo.Tool)
	for range 2 {
		for n := range 3 {
			pooltest.Want(t, f.Do("echo", `{"s":"`+strings.Repeat("x", 100<<10)+`"}`, pool.Options{Run: fmt.Sprint("r", n)}), "ok")
		}
		f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 64 << 10}))
	}
	echo.WantRuns(t, 3)
}

func TestAPoolTakesTheReplicasThatItsAccountHasATierFor(t *testing.T) {
	t.Parallel()
	cluster := natstest.Cluster(t, natstest.Tiers(t, jwt.JetStreamTieredLimits{"R3": {DiskStorage: 200 << 20, MaxBytesRequired: true}}))
	f := pooltest.FleetOn(t, cluster, protocol.Settings{Lease: 10 * time.Second})
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	pooltest.Want(t, f.Do("echo", `{}`), "ok")
	wantNamed(t, f.Configure(f.Ctx, protocol.Settings{Replicas: 1}), "tier R1")
	f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 50 << 20}))
}

func TestReplicasCountAgainstAnAccountWithoutTiers(t *testing.T) {
	t.Parallel()
	cluster := natstest.Cluster(t, natstest.Account(t, "max_bytes_required: true, max_file: 8GB"))
	f := pooltest.FleetOn(t, cluster, protocol.Settings{Lease: 10 * time.Second})
	wantNamed(t, f.Configure(f.Ctx, protocol.Settings{Replicas: 3}), "max_storage")
	f.Must(f.Configure(f.Ctx, protocol.Settings{Replicas: 3, MaxBytes: 512 << 20}))
}

func TestAnAccountThatIsTooSmallIsRefusedByName(t *testing.T) {
	t.Parallel()
	for setting, limits := range map[string]string{"max_streams": "max_streams: 1", "max_storage": "max_bytes_required: true, max_file: 1MB"} {
		conn := natstest.Start(t, natstest.Account(t, limits)).Connect(t)
		// A server miscounts streams that are made side by side, so the only one is taken first.
		if _, err := conn.Request("$JS.API.STREAM.CREATE.other", []byte(`{"name":"other","max_bytes":1}`), time.Minute); err != nil {
			t.Fatal(err)
		}
		_, err := pool.Open(t.Context(), conn, pool.Config{})
		wantNamed(t, err, setting)
	}
}

func TestAToolFitsMaxAckPending(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, natstest.Start(t, natstest.Account(t, "max_ack_pending: 2")))
	f.Serve(pooltest.NewProbe("free", nil).Tool, pooltest.NewProbe("capped", nil, tools.FleetConcurrency(50)).Tool)
	for _, tool := range []string{"free", "capped"} {
		pooltest.WantAll(t, f.Queue(pool.Options{}, pooltest.Calls(tool, 10)...)(), "ok")
	}
}

func TestAQueueThatWasGivenMaxRequestExpiresIsRepaired(t *testing.T) {
	t.Parallel()
	f, echo := pooltest.NewFleet(t), pooltest.NewProbe("echo", nil)
	f.Register(echo.Tool)
	consumer, err := f.JetStream().Consumer(f.Ctx, "TOOLPOOL_default_CALLS", "echo")
	f.Must(err)
	config := consumer.CachedInfo().Config
	config.MaxRequestExpires = time.Millisecond
	_, err = f.JetStream().UpdateConsumer(f.Ctx, "TOOLPOOL_default_CALLS", config)
	f.Must(err)
	f.Serve(echo.Tool)
	pooltest.Want(t, f.Do("echo", `{}`, pool.Options{Deadline: 30 * time.Second}), "ok")
}
