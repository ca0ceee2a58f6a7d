package middleware_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// scripted fails with each error in turn, then succeeds. Like the gate, it counts the tries.
type scripted struct {
	errs    []error
	earlier int // tries that another worker made
	starts  []time.Time
}

func (s *scripted) handle(context.Context, middleware.Request) (protocol.Result, error) {
	s.starts = append(s.starts, time.Now())
	res := protocol.Result{Attempts: s.earlier + len(s.starts)}
	if len(s.starts) > len(s.errs) {
		return res, nil
	}
	return res, s.errs[len(s.starts)-1]
}

func TestRetry(t *testing.T) {
	down := &protocol.Error{Kind: protocol.KindUnavailable}
	untouched := &protocol.Error{Kind: protocol.KindUnavailable, NoEffect: true}
	after := func(d time.Duration) error { return &protocol.Error{Kind: protocol.KindRateLimited, RetryAfter: d} }
	for name, c := range map[string]struct {
		effect  protocol.Effect
		on      []protocol.Kind
		earlier int
		errs    []error
		waits   []float64 // in seconds, before jitter
		want    protocol.Kind
	}{
		"third try succeeds":        {effect: protocol.ReadOnly, errs: []error{down, down}, waits: []float64{1, 2}},
		"three tries in all":        {effect: protocol.Idempotent, errs: []error{down, down, down}, waits: []float64{1, 2}, want: down.Kind},
		"unclassified":              {effect: protocol.ReadOnly, errs: []error{errors.New("400")}, want: protocol.KindFailed},
		"a kind the tool asks for":  {effect: protocol.ReadOnly, on: []protocol.Kind{protocol.KindFailed}, errs: []error{errors.New("400")}, waits: []float64{1}},
		"a possible side effect":    {effect: protocol.SideEffects, errs: []error{down}, want: down.Kind},
		"nothing happened":          {effect: protocol.SideEffects, errs: []error{untouched}, waits: []float64{1}},
		"taken over after one try":  {effect: protocol.ReadOnly, earlier: 1, errs: []error{down, down}, waits: []float64{2}, want: down.Kind},
		"Retry-After is a floor":    {effect: protocol.ReadOnly, errs: []error{after(90 * time.Second), after(time.Millisecond)}, waits: []float64{90, 2}},
		"Retry-After past deadline": {effect: protocol.ReadOnly, errs: []error{after(86400 * time.Second)}, want: protocol.KindRateLimited},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
				defer cancel()
				req, tool := request("{}"), &scripted{errs: c.errs, earlier: c.earlier}
				req.Spec.Effect, req.Spec.Retry.On = c.effect, c.on
				res, err := middleware.Retry()(tool.handle)(ctx, req)
				if kind(err) != c.want || res.Attempts != c.earlier+len(c.waits)+1 {
					t.Fatalf("got %q after %d tries", kind(err), res.Attempts)
				}
				for i, want := range c.waits {
					least := max(0.75*want, protocol.Classify(c.errs[i]).RetryAfter.Seconds())
					if got := tool.starts[i+1].Sub(tool.starts[i]).Seconds(); got < least || got > 1.25*want {
						t.Errorf("wait %d took %v s, want about %v", i+1, got, want)
					}
				}
				if idle := time.Since(tool.starts[len(c.waits)]); idle != 0 {
					t.Errorf("waited %v after the last try", idle)
				}
			})
		})
	}
}

func TestRetryEndsAWaitWithTheContextsCause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		draining := errors.New("draining")
		ctx, cancel := context.WithCancelCause(t.Context())
		time.AfterFunc(100*time.Millisecond, func() { cancel(draining) })
		tool := &scripted{errs: []error{context.DeadlineExceeded}}
		res, err := middleware.Retry()(tool.handle)(ctx, request("{}"))
		if !errors.Is(err, draining) || res.Attempts != 1 || time.Since(tool.starts[0]) != 100*time.Millisecond {
			t.Errorf("got %v after %d tries and %v", err, res.Attempts, time.Since(tool.starts[0]))
		}
	})
}
