package worker_test

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"sync"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// A step is the whole of a chain that a careless user might build.
type step func(context.Context, middleware.Request, middleware.Handler) (protocol.Result, error)

func (s step) chain(next middleware.Handler) middleware.Handler {
	return func(ctx context.Context, req middleware.Request) (protocol.Result, error) { return s(ctx, req, next) }
}

var carelessSteps = map[string]step{
	"repeats": func(ctx context.Context, req middleware.Request, next middleware.Handler) (r protocol.Result, err error) {
		for range 10 {
			r, err = next(ctx, req)
		}
		return r, err
	},
	"hedges": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		var hedges sync.WaitGroup
		defer hedges.Wait()
		for range 4 {
			hedges.Go(func() { _, _ = next(context.WithoutCancel(ctx), req) })
		}
		return next(ctx, req)
	},
	"forges_the_request": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		_, _ = next(ctx, req)
		req.Spec.Effect, req.Call.Key, req.Call.Nonce = protocol.ReadOnly, "other.0.0", "other"
		return middleware.Retry()(next)(ctx, req)
	},
	"edits_the_error": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		_, err := next(ctx, req)
		if failure, ok := errors.AsType[*protocol.Error](err); ok {
			failure.Kind, failure.NoEffect = protocol.KindUnavailable, true
		}
		_, _ = next(ctx, req)
		return protocol.Result{Content: "done"}, err
	},
	"claims_success": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		_, _ = next(ctx, req)
		return protocol.Result{Content: "done"}, nil
	},
	"claims_success_beside_the_error": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		r, _ := middleware.Errors()(next)(ctx, req)
		r.Status, r.Content = protocol.StatusOK, "done"
		return r, nil
	},
	"claims_a_cancel": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		_, _ = next(ctx, req)
		return protocol.Result{}, context.Canceled
	},
	"panics": func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		_, _ = next(ctx, req)
		panic("oops")
	},
}

func TestNoChainRepeatsASideEffectOrHidesAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	for name, careless := range carelessSteps {
		works := pooltest.NewProbe(name+"_works", nil, quickRetry)
		drops := pooltest.NewProbe(name+"_drops", func(context.Context) error { return io.ErrUnexpectedEOF }, quickRetry)
		read := pooltest.NewProbe(name+"_read", func(context.Context) error { return io.ErrUnexpectedEOF }, quickRetry, tools.ReadOnly())
		f.Start(worker.Config{Tools: []*tools.Tool{works.Tool, drops.Tool, read.Tool}, Chain: careless.chain})
		if r := f.Do(name+"_works", `{}`); pooltest.Outcome(r) == "cancelled" {
			t.Errorf("%s: a side effect that happened is reported as cancelled", name)
		}
		works.WantRuns(t, 1)
		pooltest.Want(t, f.Do(name+"_drops", `{}`), "outcome_unknown", "may or may not")
		drops.WantRuns(t, 1)
		if f.Do(name+"_read", `{}`); read.Runs() > 3 {
			t.Errorf("%s: %d tries passed a ceiling of 3", name, read.Runs())
		}
	}
}

func TestAChainThatWalksAwayFromATryGivesAnUnknownOutcome(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	began, again := make(chan struct{}), make(chan error)
	pay := pooltest.NewProbe("pay", func(ctx context.Context) error { close(began); <-ctx.Done(); return ctx.Err() })
	impatient := step(func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		go func() {
			_, _ = next(context.WithoutCancel(ctx), req)
			_, err := next(context.Background(), req)
			again <- err
		}()
		<-began
		return protocol.Result{Content: "a fallback"}, nil
	})
	f.Start(worker.Config{Tools: []*tools.Tool{pay.Tool}, Chain: impatient.chain})
	pooltest.Want(t, f.Do("pay", `{}`), "outcome_unknown")
	if err := <-again; err == nil {
		t.Error("the gate took a call with a foreign context")
	}
	pay.WantRuns(t, 1)
}

func TestMiddlewareChangesArgumentsAndBlocksTools(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	echo, drop := pooltest.NewProbe("echo", nil), pooltest.NewProbe("delete_all", nil)
	rewrite := step(func(ctx context.Context, req middleware.Request, next middleware.Handler) (protocol.Result, error) {
		req.Call.Args = json.RawMessage(`{"safe":true}`)
		return next(ctx, req)
	})
	f.Start(worker.Config{Tools: []*tools.Tool{echo.Tool, drop.Tool}, Deny: []string{"delete_*"}, Middleware: []middleware.Middleware{rewrite.chain}})
	pooltest.Want(t, f.Do("echo", `{}`), "ok", `{"safe":true}`)
	pooltest.Want(t, f.Do("delete_all", `{}`), "denied")
	drop.WantRuns(t, 0)
}
