package pool_test

import (
	"errors"
	"fmt"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestHistoryFollowAndReplayFilterByScopeMetaAndThread(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil, tools.ReadOnly()).Tool)
	ann := map[string]string{"user": "ann"}
	f.Do("echo", "{}", pool.Options{Run: "a", Scope: "acme", Meta: map[string]string{"user": "ann", "note": ""}, Thread: "chat #1"})
	f.Do("echo", "{}", pool.Options{Run: "b", Scope: "acme", Meta: map[string]string{"user": "bob"}})
	f.Do("echo", "{}", pool.Options{Run: "c", Scope: "zeta", Meta: ann, Thread: "chat #1"})

	wantListed(t, f, pool.Filter{Scope: "acme"}, "a.0.0", "b.0.0")
	wantListed(t, f, pool.Filter{Scope: "acme", Limit: 1}, "b.0.0")
	wantListed(t, f, pool.Filter{Meta: ann}, "a.0.0", "c.0.0")
	wantListed(t, f, pool.Filter{Meta: map[string]string{"note": ""}}, "a.0.0")
	wantListed(t, f, pool.Filter{Thread: "chat #1", Scope: "zeta"}, "c.0.0")
	wantListed(t, f, pool.Filter{Keys: []protocol.Key{"a.0.0", "b.0.0"}, Meta: ann}, "a.0.0")
	wantListed(t, f, pool.Filter{Before: "c.0.0", Thread: "chat #1"}, "a.0.0")

	var followed []protocol.Key
	for r, err := range f.Follow(f.Ctx, pool.Filter{Scope: "zeta"}) {
		f.Must(err)
		if followed = append(followed, r.Key); len(followed) == 2 {
			break
		}
		f.Do("echo", "{}", pool.Options{Run: "d", Scope: "acme"})
		f.Do("echo", "{}", pool.Options{Run: "e", Scope: "zeta"})
	}
	if got := fmt.Sprint(followed); got != "[c.0.0 e.0.0]" {
		t.Errorf("followed %s", got)
	}

	replayed := must(gather(f.Replay(f.Ctx, pool.Filter{Scope: "acme", Meta: ann}, pool.ReplayOptions{})))
	if len(replayed) != 1 || replayed[0].Replay.Thread != "chat #1" {
		t.Fatalf("replayed %+v", replayed)
	}
	wantListed(t, f, pool.Filter{Scope: "acme", Thread: "chat #1"}, "a.0.0", replayed[0].Replay.Key)
}

func TestAnotherScopesCallLooksLikeNone(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	refusals := func() (all []string) {
		for _, filter := range []pool.Filter{{Keys: []protocol.Key{"r.0.0"}}, {Keys: []protocol.Key{"r.0.7"}}, {Before: "r.0.0"}, {Run: "r"}} {
			filter.Scope = "acme"
			_, err := gather(f.History(f.Ctx, filter))
			if !errors.Is(err, pool.ErrNotFound) {
				t.Errorf("%+v gives %v", filter, err)
			}
			all = append(all, fmt.Sprint(err))
		}
		return all
	}
	before := refusals()
	f.Do("echo", "{}", pool.Options{Run: "r", Scope: "zeta"})
	if after := refusals(); fmt.Sprint(after) != fmt.Sprint(before) {
		t.Errorf("without the call: %q\nwith it: %q", before, after)
	}
}

func TestACallStoredWithoutAThreadIsInItsRuns(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	f.Serve(pooltest.NewProbe("echo", nil).Tool)
	f.Do("echo", "{}", pool.Options{Run: "old"})
	f.Do("echo", "{}", pool.Options{Run: "other"})
	head := &store.Run{ID: "old", Nonce: protocol.NewID(), Thread: "chat"}
	f.Must(f.Store().Runs.Create(f.Ctx, head))
	must(f.Store().Runs.JoinThread(f.Ctx, head, 0))
	wantListed(t, f, pool.Filter{Thread: "chat"}, "old.0.0")
}
