package store_test

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// fill takes the broker's room with a stream that is not the pool's, and returns how to free it.
func fill(f *pooltest.Fleet) (free func()) {
	js := f.JetStream()
	ballast, err := js.CreateStream(f.Ctx, jetstream.StreamConfig{Name: "ballast"})
	f.Must(err)
	for size := 256 << 10; size > 0; {
		if _, err := js.Publish(f.Ctx, "ballast", make([]byte, size)); err != nil {
			size /= 2
		}
	}
	return func() { f.Must(ballast.Purge(f.Ctx)) }
}

func TestABrokerAtItsLimitIsNamedUntilItHasRoom(t *testing.T) {
	t.Parallel()
	f := pooltest.FleetOn(t, natstest.Start(t, func(o *server.Options) { o.JetStreamMaxStore = 1 << 20 }))
	f.Serve(pooltest.NewProbe("echo", func(context.Context) error { return nil }).Tool)
	free := fill(f)
	_, err := f.CallAll(f.Ctx, pooltest.Calls("echo", 1), pool.Options{})
	for _, err := range []error{err, f.Store().OutOfSpace()} {
		if !errors.Is(err, pool.ErrFull) || !strings.Contains(err.Error(), "max_file_store") {
			t.Errorf("got %v", err)
		}
	}
	free()
	pooltest.Want(t, f.Do("echo", `{}`), "ok")
	pooltest.Eventually(t, "the store knows of the room", func() bool { return f.Store().OutOfSpace() == nil })
}
