package pool_test

import (
	"errors"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestCloseWakesThoseWhoWait(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	blocker := pooltest.Blocker("block")
	f.Serve(blocker.Tool)
	p := pooltest.Open(t, f.Broker)
	ended := make(chan error)
	go func() {
		_, err := p.Call(f.Ctx, pooltest.ToolCall("block", `{}`), pool.Options{})
		ended <- err
	}()
	blocker.AwaitRuns(t, 1)
	p.Close()
	if err := <-ended; !errors.Is(err, pool.ErrClosed) {
		t.Errorf("the wait ended with %v", err)
	}

	if _, err := p.Call(f.Ctx, pooltest.ToolCall("block", `{}`), pool.Options{Run: "late"}); !errors.Is(err, pool.ErrClosed) {
		t.Errorf("a call on the closed pool gave %v", err)
	}
	if _, err := f.Store().Calls.Get(f.Ctx, protocol.NewKey("late", 0, 0)); !errors.Is(err, pool.ErrNotFound) {
		t.Errorf("the closed pool stored a call: %v", err)
	}
}
