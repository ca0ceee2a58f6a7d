package worker_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// breakable returns a probe that fails, and says that it is not ready, while down is set.
func breakable(down *atomic.Bool) *pooltest.Probe {
	check := func() error {
		if down.Load() {
			return errors.New("the browser has crashed")
		}
		return nil
	}
	return pooltest.NewProbe("browse", func(context.Context) error { return check() }, tools.ReadyWhen(check))
}

func TestAWorkerTakesNoCallsForAToolThatIsNotReady(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	var down atomic.Bool
	broken, sound := breakable(&down), pooltest.NewProbe("browse", nil)
	w, other := f.Serve(broken.Tool), f.Serve(sound.Tool)
	down.Store(true)
	pooltest.WantAll(t, f.Queue(pool.Options{}, pooltest.Calls("browse", 200)...)(), "ok")
	broken.WantRuns(t, 0)
	if err := w.Ready(); !strings.Contains(fmt.Sprint(err), "the browser has crashed") || w.Info().Unavailable["browse"] == "" {
		t.Errorf("the worker says %v, and %+v", err, w.Info())
	}

	f.Must(other.Stop())
	results := f.Queue(pool.Options{}, pooltest.Calls("browse", 3)...)
	down.Store(false)
	pooltest.WantAll(t, results(), "ok")
	f.Must(w.Ready())
}

func TestACallerLearnsWhyNoWorkerCanRunATool(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{WorkerWait: time.Second})
	var down atomic.Bool
	down.Store(true)
	f.Serve(breakable(&down).Tool)
	pooltest.Want(t, f.Do("browse", `{}`), "unavailable", "the browser has crashed")
}

func TestAToolIsDeniedOnlyIfEveryWorkerDeniesIt(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	render := pooltest.NewProbe("gpu_render", nil)
	denying := worker.Config{Tools: []*tools.Tool{render.Tool}, Deny: []string{"gpu_*"}}
	w := f.Start(denying)
	f.Start(denying)
	pooltest.Want(t, f.Do("gpu_render", `{}`), "denied")

	allowing := f.Serve(render.Tool)
	pooltest.WantAll(t, f.Queue(pool.Options{}, pooltest.Calls("gpu_render", 200)...)(), "ok")
	f.Must(w.Ready())

	f.Must(allowing.Stop())
	pooltest.Want(t, f.Do("gpu_render", `{}`), "denied")
}

func TestAFailedTryMovesToAnotherWorker(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	retry := tools.Retry(protocol.RetryPolicy{Attempts: 2, Delay: time.Millisecond})
	var awaited atomic.Bool
	joined := make(chan struct{})
	cutOff := pooltest.NewProbe("pay", func(context.Context) error {
		if awaited.Load() {
			<-joined
		}
		return tools.NoEffect(errors.New("no route to the bank"))
	}, retry)
	f.Serve(cutOff.Tool)
	// The worker has just seen that it is alone, which must not keep it from seeing the newcomer.
	pooltest.Want(t, f.Do("pay", `{}`), "unavailable", "after 2 tries")
	awaited.Store(true)
	results := f.Queue(pool.Options{}, pooltest.Calls("pay", 5)...)
	cutOff.AwaitRuns(t, 2+5)
	sound := pooltest.NewProbe("pay", nil, retry)
	f.Serve(sound.Tool)
	close(joined)
	pooltest.WantAll(t, results(), "ok")
	cutOff.WantRuns(t, 2+5)
	sound.WantRuns(t, 5)
}
