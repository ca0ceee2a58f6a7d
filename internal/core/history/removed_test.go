package history_test

import (
	"context"
	"fmt"
	"iter"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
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
	readWhileRemoved(t, withResolvedCalls(t), 100)
}

func TestACallWhoseNotesWereJustTrimmedIsNotSaidToHaveNone(t *testing.T) {
	t.Parallel()
	f := withResolvedCalls(t, protocol.Settings{Lease: time.Second})
	st, err := store.Open(f.Ctx, f.Broker.Connect(t), "", 0)
	f.Must(err)
	defer st.Close()
	calls, err := seqs.Collect(nil, st.Calls.ListMany(f.Ctx, store.Selection{Run: "gone"}, 0))
	f.Must(err)
	// A trim takes the calls, a lease after their results, then their notes, and only then the results.
	f.Must(sleep.For(f.Ctx, time.Second))
	for _, c := range calls {
		f.Must(st.Retention.RemoveCall(f.Ctx, c))
	}
	f.Must(st.Retention.RemoveNotes(f.Ctx, 0, func(protocol.Key) bool { return true }))

	inBulk := 0
	for o, err := range st.Events.Outcomes(f.Ctx, func(context.Context) iter.Seq2[*store.Call, error] { return seqs.Of(calls) }, nil) {
		f.Must(err)
		if o.NoNotes {
			t.Fatalf("%s was resolved, and is said to have no notes", o.Call.Key)
		}
		if o.Finished != nil {
			inBulk++
		}
	}
	if inBulk == 0 {
		t.Error("no result was read in bulk")
	}
}

// withResolvedCalls returns a pool whose batch "gone" has only calls that were found to have happened.
func withResolvedCalls(t *testing.T, settings ...protocol.Settings) *pooltest.Fleet {
	t.Helper()
	f := pooltest.NewFleet(t, settings...)
	lost := func(context.Context) error {
		return &protocol.Error{Kind: protocol.KindOutcomeUnknown, Message: "lost"}
	}
	f.Serve(pooltest.NewProbe("pay", lost).Tool)
	results, err := f.CallAll(f.Ctx, pooltest.Calls("pay", 320), pool.Options{Run: "gone"})
	f.Must(err)
	for _, r := range results {
		f.Must(f.Resolve(f.Ctx, r.Key, pool.Resolution{By: "ops", Happened: true}))
	}
	return f
}
