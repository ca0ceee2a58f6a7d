package tools_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func giving[Out any](out Out, opts ...tools.Option) *tools.Tool {
	return tools.New("give", "Give a value.", func(context.Context, struct{}) (Out, error) { return out, nil }, opts...)
}

func wantError(t *testing.T, err error, kind protocol.Kind, text string) {
	t.Helper()
	if err == nil || protocol.Classify(err).Kind != kind || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want %s with %q", err, kind, text)
	}
}

func TestResults(t *testing.T) {
	image := protocol.Result{Parts: []protocol.Part{{MediaType: "image/png", Data: []byte("abc")}}}
	for _, c := range []struct {
		tool           *tools.Tool
		content, value string
	}{
		{giving("hi"), "hi", ""},
		{giving(" \n"), "(no output)", ""},
		{giving([]string{"a<b"}), `["a<b"]`, `["a<b"]`},
		{giving([]int(nil)), `[]`, `[]`},
		{giving(image), "[image/png, 3 bytes]", ""},
		{giving(protocol.Result{Value: []byte(`1`)}), "1", "1"},
		{giving("42\n", tools.Output(`{"type":"integer"}`)), "42\n", "42"},
		{giving("42", tools.Output(`{"type":"string"}`)), "42", `"42"`},
	} {
		got, err := c.tool.Invoke(t.Context(), nil)
		if err != nil || got.Status != protocol.StatusOK || got.Content != c.content || string(got.Value) != c.value {
			t.Errorf("got %q and %s, %v; want %q and %s", got.Content, got.Value, err, c.content, c.value)
		}
	}
}

func TestBadOutput(t *testing.T) {
	for want, tool := range map[string]*tools.Tool{
		"id: is required":   giving(struct{}{}, tools.Output(`{"required":["id"]}`)),
		"not valid JSON at": giving("oops", tools.Output(`{"type":"object"}`)),
		"cannot be written": giving(math.NaN()),
		"value or artifact": giving(protocol.Result{Artifact: []byte("{")}),
		"saw \"\"":          giving("", tools.CheckOutput(func(r protocol.Result) error { return fmt.Errorf("saw %q", r.Content) })),
	} {
		_, err := tool.Invoke(t.Context(), nil)
		wantError(t, err, protocol.KindBadOutput, want)
	}
}

func TestAFailedResultIsAnError(t *testing.T) {
	_, err := giving(protocol.Result{Status: protocol.StatusError, Content: "no stock"}).Invoke(t.Context(), nil)
	wantError(t, err, protocol.KindFailed, "no stock")
}

func TestOwnCheckSeesCoercedArguments(t *testing.T) {
	type Span struct{ From, To int }
	tool := echo[Span](tools.CheckArgs(func(in Span) error {
		if in.From > in.To {
			return errors.New("the span runs backwards")
		}
		return nil
	}))
	_, err := tool.CheckArgs([]byte(`{"From":"2","To":1}`))
	wantError(t, err, protocol.KindInvalidArgs, "the span runs backwards")
	if _, err := tool.Invoke(t.Context(), Span{1, 2}); err != nil {
		t.Error(err)
	}
}

func TestWithCopiesAndDerivesDefaultsAnew(t *testing.T) {
	base := echo[any](tools.Idempotent(), tools.Invalidates("a"))
	slow := base.With(tools.Timeout(2*time.Hour), tools.Retry(protocol.RetryPolicy{Attempts: 1}),
		tools.Configure(func(s *protocol.ToolSpec) { s.Invalidates[0] = "b" }),
		tools.Concurrency(2), tools.FleetConcurrency(3), tools.Rate(4, time.Second), tools.Version("5"), tools.OnDemand(), tools.Approval(),
		tools.Serial("run {{call.run}}"), tools.ScopeConcurrency(6), tools.ScopeRate(7, time.Minute))
	want := protocol.ToolSpec{
		Name: "echo", Description: "Repeat the input.", Effect: protocol.Idempotent, Timeout: 2 * time.Hour, Deadline: 2 * time.Hour,
		Retry: protocol.RetryPolicy{Attempts: 1}, Invalidates: []string{"b"}, Concurrency: 2, FleetConcurrency: 3,
		Rate: protocol.Rate{Count: 4, Per: time.Second}, Version: "5", OnDemand: true, Approval: true,
		Serial: "run {{call.run}}", ScopeConcurrency: 6, ScopeRate: protocol.Rate{Count: 7, Per: time.Minute},
	}
	if diff := cmp.Diff(want.WithDefaults(), slow.Spec()); diff != "" {
		t.Error(diff)
	}
	if spec := base.Spec(); spec.Deadline != time.Hour || spec.Invalidates[0] != "a" {
		t.Errorf("the original changed: %+v", spec)
	}
	if got := base.With(tools.Deadline(time.Minute)).With(tools.Timeout(time.Hour)).Spec().Deadline; got != time.Minute {
		t.Errorf("a chosen deadline became %v", got)
	}
}

func TestContextCarriesCallAndProgress(t *testing.T) {
	tool := tools.New("who", "Name the tenant.", func(ctx context.Context, _ struct{}) (string, error) {
		tools.Report(ctx, protocol.Progress{Message: "half"})
		call := tools.CallFrom(ctx)
		return fmt.Sprint(call.Scope, call.Attempt), nil
	})
	var heard protocol.Progress
	quiet := tools.WithCall(t.Context(), tools.Call{Call: protocol.Call{Key: "r.0.0", Scope: "acme"}})
	for _, ctx := range []context.Context{quiet, tools.WithProgress(quiet, func(p protocol.Progress) { heard = p })} {
		if got, err := tool.Invoke(ctx, nil); err != nil || got.Content != "acme1" {
			t.Errorf("got %q, %v", got.Content, err)
		}
	}
	if heard != (protocol.Progress{Key: "r.0.0", Message: "half"}) {
		t.Errorf("heard %+v", heard)
	}
}

func TestErrorsSteerRetriesOfSideEffects(t *testing.T) {
	spec, busy := giving("").Spec(), errors.New("busy")
	for err, want := range map[error]bool{
		busy: false, tools.NoEffect(busy): true, tools.RateLimited(time.Second, busy): true,
		tools.NoEffect(protocol.Errorf(protocol.KindFailed, "%w", busy)): false,
	} {
		if got := spec.Retries(1, protocol.Classify(err)); got != want || !errors.Is(err, busy) {
			t.Errorf("%#v: retried = %v, want %v", err, got, want)
		}
	}
	if e := protocol.Classify(tools.RateLimited(time.Minute, nil)); e.RetryAfter != time.Minute || tools.NoEffect(nil) != nil {
		t.Errorf("with no cause: got %+v and %v", e, tools.NoEffect(nil))
	}
}
