package history_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// readWhileRemoved reads the history, and removes the batch "gone" once the reader is at its nth call.
// The reader is then ahead of what it has yielded. Whatever it still lists must be as it was before.
func readWhileRemoved(t *testing.T, f *pooltest.Fleet, nth int) {
	t.Helper()
	describe := func(r pool.Record) string {
		return fmt.Sprintf("%s, %d bytes of arguments, %d of content, resolved: %t", r.Status, len(r.Args), len(r.Content), r.Happened != nil)
	}
	want := map[protocol.Key]string{}
	for r, err := range f.History(f.Ctx, pool.Filter{}) {
		f.Must(err)
		want[r.Key] = describe(r)
	}
	count := 0
	for r, err := range f.History(f.Ctx, pool.Filter{}) {
		f.Must(err)
		if got := describe(r); got != want[r.Key] {
			t.Fatalf("%s is listed as %q, and was %q", r.Key, got, want[r.Key])
		}
		if count++; count == nth {
			f.Must(f.Delete(f.Ctx, "gone"))
		}
	}
}

func TestARemovedCallIsNotListedWithoutItsLargeBody(t *testing.T) {
	t.Parallel()
	const large = 300 << 10
	type input struct {
		Text string `json:"text,omitempty"`
		Size int    `json:"size,omitempty"`
	}
	fill := func(_ context.Context, in input) (string, error) { return strings.Repeat("x", in.Size), nil }
	for name, args := range map[string]string{
		"arguments": fmt.Sprintf(`{"text":%q}`, strings.Repeat("x", large)),
		"result":    fmt.Sprintf(`{"size":%d}`, large),
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			f := pooltest.NewFleet(t)
			f.Serve(tools.New("fill", "Make a text.", fill))
			calls := []protocol.ToolCall{pooltest.ToolCall("fill", `{}`), pooltest.ToolCall("fill", args)}
			_, err := f.CallAll(f.Ctx, calls, pool.Options{Run: "gone"})
			f.Must(err)
			readWhileRemoved(t, f, 1)
		})
	}
}

func TestARemovedCallIsNotListedWithoutItsResolution(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	lost := func(context.Context) error {
		return &protocol.Error{Kind: protocol.KindOutcomeUnknown, Message: "lost"}
	}
	f.Serve(pooltest.NewProbe("pay", lost).Tool)
	results, err := f.CallAll(f.Ctx, pooltest.Calls("pay", 320), pool.Options{Run: "gone"})
	f.Must(err)
	for _, r := range results {
		f.Must(f.Resolve(f.Ctx, r.Key, pool.Resolution{By: "ops", Happened: true}))
	}
	readWhileRemoved(t, f, 100)
}
