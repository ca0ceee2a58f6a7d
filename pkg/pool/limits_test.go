package pool_test

import (
	"context"
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// argsOfSize returns an object of exactly size bytes.
func argsOfSize(size int) string { return `{"s":"` + strings.Repeat("x", size-8) + `"}` }

func wantEchoed(t *testing.T, f *pooltest.Fleet, size int) {
	t.Helper()
	args := argsOfSize(size)
	if r := f.Do("echo", args); r.Content != args {
		t.Errorf("%d bytes came back as %d: %.200s", size, len(r.Content), r.Content)
	}
}

func TestBodiesUpToTheLimitTravelWhole(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{Lease: 10 * time.Second, MaxBodyBytes: 2_000_000})
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	for _, size := range []int{256<<10 - 200, 256 << 10, 2_000_000} {
		wantEchoed(t, f, size)
	}
	pooltest.Want(t, f.Do("echo", argsOfSize(2_000_001)), "invalid_args", "limit is 2000000")
}

func TestAResultPastTheLimitIsBadOutput(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{MaxBodyBytes: 1024})
	f.Serve(tools.New("print", "Prints.", func(_ context.Context, in struct{ N int }) (string, error) {
		return strings.Repeat("x", in.N), nil
	}), pooltest.NewProbe("rant", func(context.Context) error { return errors.New(strings.Repeat("é", 1<<20)) }).Tool)
	pooltest.Want(t, f.Do("print", `{"N":1024}`), "ok")
	pooltest.Want(t, f.Do("print", `{"N":1025}`), "bad_output", "limit is 1024")
	pooltest.Want(t, f.Do("rant", `{}`), "failed", "éé [cut]")
}

func TestABadCallIsAResultAndSparesItsSiblings(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	cases := []struct{ id, name, args, outcome, text string }{
		{"", "echo", nested(128), "ok", ""},
		{"", "echo", nested(129), "invalid_args", "128"},
		{"a.*:>", "echo", ``, "ok", "{}"},
		{"", "echo", `{"body": "first li`, "invalid_args", ""},
		{"", "echo", `[1]`, "invalid_args", ""},
		{"", "no such.tool", `{}`, "unknown_tool", "the tools are echo"},
		{"", strings.Repeat("> ", 5000), `{}`, "unknown_tool", ""},
		{strings.Repeat("i", 1<<20), "echo", `{}`, "invalid_args", "its id takes"},
		{"", "echo", `{}`, "ok", ""},
	}
	var calls []protocol.ToolCall
	for _, c := range cases {
		calls = append(calls, protocol.ToolCall{ID: c.id, Name: c.name, Args: json.RawMessage(c.args)})
	}
	for range 2 { // the second time attaches
		for i, r := range must(f.CallAll(f.Ctx, calls, pool.Options{Run: "r"})) {
			pooltest.Want(t, r, cases[i].outcome, cases[i].text)
		}
	}
}

func TestBadOptionsAreAnError(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	for text, opts := range map[string]pool.Options{
		"run id":       {Run: "a.b"},
		"meta key":     {Meta: map[string]string{"a b": ""}},
		"the limit is": {Scope: strings.Repeat("s", 16<<10+1)},
		"UTF-8":        {Scope: "\xff"},
		"positive":     {Deadline: -1},
		"retention":    {Deadline: 7 * 24 * time.Hour},
	} {
		wantError(t, errOf(f.CallAll(f.Ctx, pooltest.Calls("echo", 2), opts)), pool.ErrInvalid, text)
	}
	wantError(t, errOf(f.Cancel(f.Ctx, "r.*.>")), pool.ErrInvalid, "not a call's key")
	wantError(t, errOf(f.CancelRun(f.Ctx, "*")), pool.ErrInvalid, "run id")
	wantError(t, f.Delete(f.Ctx, ">"), pool.ErrInvalid, "run id")
}
