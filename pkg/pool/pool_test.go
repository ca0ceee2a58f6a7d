package pool_test

import (
	"errors"
	"flag"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestMain(m *testing.M) {
	// These tests mostly wait for leases, so more of them may run at once than there are cores.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	goleak.VerifyTestMain(m)
}

// wantError fails the test unless err is of the given kind, and holds text.
func wantError(t *testing.T, err, kind error, text string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %q with %q", err, kind, text)
	}
}

// errOf drops the value of a call that is meant to fail.
func errOf[T any](_ T, err error) error { return err }

func TestPoolsOnOneBrokerAreApart(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Start(worker.Config{Pool: "other", Tools: []*tools.Tool{pooltest.NewProbe("echo", nil).Tool}})
	pooltest.Want(t, f.Do("echo", `{}`, pool.Options{Run: "r"}), "unknown_tool", "no worker has joined")
	other := must(pool.Open(f.Ctx, f.Broker.Connect(t), pool.Config{Name: "other"}))
	defer other.Close()
	pooltest.Want(t, must(other.Call(f.Ctx, pooltest.ToolCall("echo", `{}`), pool.Options{Run: "r"})), "ok")
	if _, err := pool.Open(f.Ctx, f.Broker.Connect(t), pool.Config{Name: "a.b"}); err == nil {
		t.Error("a pool named a.b opened")
	}
}

func TestSettingsAreStoredAndChecked(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Retention: time.Hour})
	f.Must(f.Configure(f.Ctx, protocol.Settings{MaxBytes: 1 << 20}))
	wantError(t, f.Configure(f.Ctx, protocol.Settings{Lease: time.Millisecond}), pool.ErrInvalid, "at least 200ms")
	if err := f.Configure(f.Ctx, protocol.Settings{Replicas: 3}); err == nil || !strings.Contains(err.Error(), "need a NATS cluster") {
		t.Errorf("three replicas on one server gave %v", err)
	}
	want := protocol.Settings{Retention: time.Hour, MaxBytes: 1 << 20, Lease: pooltest.Lease}.WithDefaults()
	if got := must(pooltest.Open(t, f.Broker).Info(f.Ctx)).Settings; got != want {
		t.Errorf("another process reads %+v, want %+v", got, want)
	}
}
