package pool_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/redis/go-redis/v9"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// searchedFleet is a fleet whose broker's files and whose logs can be searched.
type searchedFleet struct {
	*pooltest.Fleet
	dir string

	mu   sync.Mutex
	logs bytes.Buffer
}

func newSearchedFleet(t *testing.T) *searchedFleet {
	f := &searchedFleet{}
	broker := natstest.Start(t, func(o *server.Options) { f.dir = o.StoreDir })
	f.Fleet = pooltest.FleetOn(t, broker, protocol.Settings{Lease: 500 * time.Millisecond})
	f.Server = broker
	return f
}

func (f *searchedFleet) Write(line []byte) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.logs.Write(line)
}

// filesWith returns the broker's files that hold a text.
func (f *searchedFleet) filesWith(text string) (found []string) {
	f.Must(filepath.WalkDir(f.dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, []byte(text)) { // the broker replaces files meanwhile
			found = append(found, strings.TrimPrefix(path, f.dir))
		}
		return nil
	}))
	return found
}

func (f *searchedFleet) erase(opts pool.EraseOptions) protocol.Erased {
	erased, err := f.Erase(f.Ctx, opts)
	f.Must(err)
	return erased
}

func (f *searchedFleet) runAgent(prompt string, opts agent.Options, call protocol.ToolCall) agent.Result {
	model := script.New(script.Turn{Calls: []protocol.ToolCall{call}}, script.Turn{Say: "Done: " + opts.Scope})
	return must(must(agent.New(f.Pool, agent.Config{Model: model})).Run(f.Ctx, prompt, opts))
}

func TestErasingAScopeLeavesNoneOfItsBytes(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	redisURL := redistest.Start(t).URL
	shared := must(cache.NewRedis(redisURL, zerolog.Nop()))
	defer shared.Close()
	var (
		lookup  = pooltest.NewProbe("lookup", nil, tools.ReadOnly(), tools.Cache(time.Hour))
		inMem   = pooltest.NewProbe("in_memory", nil, tools.ReadOnly(), tools.Cache(time.Hour))
		refund  = pooltest.NewProbe("refund", nil, tools.Approval())
		render  = pooltest.NewParker("render", nil)
		answer  = make(chan struct{})
		large   = strings.Repeat("x", 300<<10)
		browser = tools.NewSessions(tools.SessionConfig{Kind: "browser", Key: "{{text}}"},
			func(context.Context, tools.Session) (int, error) { return 0, nil }, func(int) {})
		click = pooltest.NewProbe("click", func(ctx context.Context) error { return errOf(browser.State(ctx)) },
			browser.Option(), tools.Parameters(`{"type":"object","properties":{"text":{"type":"string"}},"required":["text"]}`))
		deaf = pooltest.NewProbe("deaf", func(ctx context.Context) error {
			err := tools.Checkpoint(ctx, tools.CallFrom(ctx).Scope)
			<-answer
			return err
		})
	)
	release := sync.OnceFunc(func() { close(answer) })
	defer release()
	first := f.Start(worker.Config{Tools: []*tools.Tool{lookup.Tool, refund.Tool, render.Tool, click.Tool, deaf.Tool}, Cache: shared, Log: zerolog.New(f), EndSessionsAtStop: true})
	f.Serve(inMem.Tool)

	callbacks := map[string]string{}
	for i, name := range []string{"zebracorp", "yakcorp"} {
		args, largeArgs := fmt.Sprintf(`{"text":%q}`, name), fmt.Sprintf(`{"text":%q}`, large+name)
		in := func(batch string) pool.Options {
			return pool.Options{Scope: name, Meta: map[string]string{"user": name}, Run: fmt.Sprint(batch, i)}
		}
		must(f.CreateToken(f.Ctx, protocol.Token{Name: name, Scope: name}))
		pooltest.Want(t, f.Do("lookup", args, in("small")), "ok")
		pooltest.Want(t, f.Do("lookup", largeArgs, in("large")), "ok")
		pooltest.Want(t, f.Do("in_memory", args, in("memory")), "ok")
		pooltest.Want(t, f.Do("click", args, in("session")), "ok")
		approved := f.Queue(in("approved"), pooltest.ToolCall("refund", args))
		f.Must(f.Approve(f.Ctx, protocol.NewKey(in("approved").Run, 0, 0), pool.Approval{By: name}))
		pooltest.WantAll(t, approved(), "ok")
		f.Queue(in("held"), pooltest.ToolCall("refund", args))
		f.Queue(in("cancelled"), pooltest.ToolCall("refund", args))
		must(f.CancelRun(f.Ctx, in("cancelled").Run))
		f.Queue(in("parked"), pooltest.ToolCall("render", args))
		callbacks[name] = <-render.Tokens
		f.AwaitState(protocol.NewKey(in("parked").Run, 0, 0), protocol.StateParked)
		f.Queue(in("running"), pooltest.ToolCall("deaf", largeArgs))
		deaf.AwaitRuns(t, i+1)
		for _, err := range f.Replay(f.Ctx, pool.Filter{Run: in("small").Run}, pool.ReplayOptions{}) {
			f.Must(err)
		}
		f.runAgent(large+name, agent.Options{Scope: name, Thread: name}, pooltest.ToolCall("lookup", args))
		f.runAgent(name, agent.Options{Scope: name, Thread: name + "-paused"}, pooltest.ToolCall("refund", args))
	}
	pooltest.Eventually(t, "both sessions are listed", func() bool { return len(must(f.Sessions(f.Ctx))) == 2 })

	planned := f.erase(pool.EraseOptions{Scope: "zebracorp", DryRun: true})
	if want := (protocol.Erased{Tokens: 1, Sessions: 1, Calls: 12, Cancelled: 4, Runs: 2}); planned != want {
		t.Errorf("a dry run counts %+v, want %+v", planned, want)
	}
	erased := f.erase(pool.EraseOptions{Scope: "zebracorp"})
	if got := (protocol.Erased{Tokens: erased.Tokens, Sessions: erased.Sessions, Calls: erased.Calls, Cancelled: erased.Cancelled, Runs: erased.Runs}); got != planned ||
		erased.CacheEntries != 4 || erased.ThreadLinks != 2 || min(erased.Events, erased.Notes, erased.Chunks, erased.Steps) == 0 {
		t.Errorf("it erased %+v, after a dry run of %+v", erased, planned)
	}

	release() // the erased call's tool answers now
	if _, err := f.Callback(f.Ctx, callbacks["zebracorp"], pool.Answer{Content: "zebracorp"}); err == nil {
		t.Error("an erased call took its callback")
	}
	must(f.Callback(f.Ctx, callbacks["yakcorp"], pool.Answer{Content: "rendered"}))
	other := pool.Options{Scope: "yakcorp", Meta: map[string]string{"user": "yakcorp"}}
	for _, tool := range []string{"lookup", "in_memory"} {
		if r := f.Do(tool, `{"text":"yakcorp"}`, other); !r.Cached {
			t.Errorf("the other scope has lost its entry of %s", tool)
		}
	}
	pooltest.Want(t, f.Do("click", `{"text":"yakcorp"}`, other), "ok")
	other.Run = "running1"
	pooltest.Want(t, f.Do("deaf", fmt.Sprintf(`{"text":%q}`, large+"yakcorp"), other), "ok")
	pooltest.Eventually(t, "the late answer is in", func() bool { return deaf.Stopped() == 1 })
	if again := f.erase(pool.EraseOptions{Scope: "zebracorp"}); again != (protocol.Erased{}) {
		t.Errorf("a second erase found %+v", again)
	}
	f.Must(first.Stop())

	client := redis.NewClient(must(redis.ParseURL(redisURL)))
	defer client.Close()
	var inRedis string
	for _, key := range must(client.Keys(f.Ctx, "*").Result()) {
		inRedis += key + client.Get(f.Ctx, key).Val()
	}
	if strings.Contains(inRedis, "zebracorp") || !strings.Contains(inRedis, "yakcorp") {
		t.Errorf("Redis holds %.500s", inRedis)
	}
	if logs := f.logs.String(); strings.Contains(logs, "zebracorp") || !strings.Contains(logs, "small0") {
		t.Errorf("the worker logged %s", logs)
	}
	for _, text := range []string{"zebracorp", "small0", "cancelled0", "running0"} {
		if files := f.filesWith(text); len(files) > 0 {
			t.Errorf("%s is still in %v", text, files)
		}
	}
	if files := f.filesWith("yakcorp"); len(files) < 5 {
		t.Errorf("the other scope is only in %v", files)
	}
}

func TestErasingByMetaKeepsTheRestOfABatchAndAThread(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	must(f.CreateToken(f.Ctx, protocol.Token{Name: "acme", Scope: "acme"}))
	var requests []pool.Request
	for _, user := range []string{"zebra-user", "yak-user"} {
		meta, call := map[string]string{"user": user}, pooltest.ToolCall("pay", fmt.Sprintf(`{"to":%q}`, user))
		requests = append(requests, pool.Request{ToolCall: call, Scope: "acme", Meta: meta})
		f.runAgent(user, agent.Options{Run: "run" + user[:1], Scope: "acme", Meta: meta, Thread: "shared"}, call)
	}
	all := func(yield func(pool.Request, error) bool) { _ = yield(requests[0], nil) && yield(requests[1], nil) }
	for _, err := range f.Stream(f.Ctx, all, pool.Options{Run: "nightly"}) {
		f.Must(err)
	}
	runs := pay.Runs()

	erased := f.erase(pool.EraseOptions{Scope: "acme", Meta: requests[0].Meta})
	if erased.Runs != 1 || erased.ThreadLinks != 1 || erased.Tokens != 0 || erased.Calls != 2 {
		t.Errorf("it erased %+v", erased)
	}
	if files := f.filesWith("zebra-user"); len(files) > 0 {
		t.Errorf("the user is still in %v", files)
	}
	if links := must(f.Store().Runs.Thread(f.Ctx, "shared")); len(links) != 1 || links[0].Run != "runy" {
		t.Errorf("the thread has %+v", links)
	}
	pooltest.Want(t, must(f.Life(f.Ctx, "nightly.0.1")).Result, "ok", "yak-user")
	pay.WantRuns(t, runs)
}

// Each erase is cut off at its first delete, or just after.
func TestAnInterruptedEraseEndsTheSameAndRepeatsNothing(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	call := pooltest.ToolCall("pay", `{"to":"zebracorp"}`)
	f.Do("pay", `{"to":"yakcorp"}`, pool.Options{Scope: "yakcorp", Run: "kept"})
	f.Do("pay", string(call.Args), pool.Options{Scope: "zebracorp", Run: "zebracorp-1"})
	f.runAgent("zebracorp", agent.Options{Scope: "zebracorp", Thread: "zebracorp", Run: "zebracorp-2"}, call)

	conn, js, interruptions := f.Broker.Connect(t), f.JetStream(), 0
	for {
		ctx, interrupt := context.WithCancel(f.Ctx)
		sub := must(conn.Subscribe("$JS.API.STREAM.MSG.DELETE.*", func(*nats.Msg) { interrupt() }))
		f.Must(conn.Flush())
		_, err := f.Erase(ctx, pool.EraseOptions{Scope: "zebracorp"})
		interrupt()
		f.Must(sub.Unsubscribe())
		if !errors.Is(err, context.Canceled) {
			f.Must(err)
			break
		}
		interruptions++
		for c, err := range f.Store().Calls.List(f.Ctx, store.Selection{}, 0) {
			if f.Must(err); !must(f.Store().Events.Last(f.Ctx, c)).Finished() {
				t.Fatalf("call %s has outlived its result", c.Key)
			}
		}
		if head, last, _ := f.Store().Runs.Latest(f.Ctx, "zebracorp-2"); head != nil && !last.Ended() {
			t.Fatal("the run could be resumed")
		}
		_ = js.DeleteConsumer(f.Ctx, "TOOLPOOL_default_CALLS", "pay") // its successor delivers every stored call again
	}
	if interruptions < 5 {
		t.Errorf("it was interrupted only %d times", interruptions)
	}
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
	pooltest.Want(t, must(f.Life(f.Ctx, "kept.0.0")).Result, "ok", "yakcorp")
	pay.WantRuns(t, 4)
	for _, text := range []string{"zebracorp", store.ScopeHash("zebracorp")} {
		if files := f.filesWith(text); len(files) > 0 {
			t.Errorf("%s is still in %v", text, files)
		}
	}
}

func TestACallThatComesDuringAnEraseIsLeftWhole(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	f.Do("pay", `{}`, pool.Options{Scope: "acme"})
	waiting := must(f.Broker.Connect(t).SubscribeSync("toolpool.default.driver.~filler"))
	done := make(chan error)
	go func() { done <- errOf(f.Erase(f.Ctx, pool.EraseOptions{Scope: "acme"})) }()
	must(waiting.NextMsgWithContext(f.Ctx))
	f.Do("pay", `{"new":1}`, pool.Options{Scope: "acme", Run: "later"})
	f.Must(<-done)
	pooltest.Want(t, must(f.Life(f.Ctx, "later.0.0")).Result, "ok", "new")
}

func TestAnEraseFindsReceiptsButKeepsThoseThatAreShared(t *testing.T) {
	t.Parallel()
	pay := pooltest.NewProbe("pay", nil)
	f, crowd := crowdedFleet(t, pay.Tool)
	own, other := pool.Options{Scope: "acme", Run: "own"}, pool.Options{Scope: "other", Run: "shared"}
	f.Do("pay", `{}`, own)
	f.Do("pay", `{}`, other)
	both := func(yield func(pool.Request, error) bool) {
		_ = yield(pool.Request{ToolCall: pooltest.ToolCall("pay", `{}`), Scope: "other"}, nil) && yield(pool.Request{ToolCall: pooltest.ToolCall("pay", `{}`), Scope: "acme"}, nil)
	}
	for _, err := range f.Stream(f.Ctx, both, pool.Options{Run: "shared"}) {
		f.Must(err)
	}
	crowdOut(t, f, crowd, "shared.0.1")
	if erased := must(f.Erase(f.Ctx, pool.EraseOptions{Scope: "acme"})); erased.Receipts != 1 {
		t.Errorf("it erased %+v", erased)
	}
	pooltest.Want(t, f.Do("pay", `{}`, other), "outcome_unknown", "already run")
	pooltest.Want(t, f.Do("pay", `{}`, own), "ok")
}

func TestAnEraseSaysWhenItCannotClearTheCache(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	wantError(t, errOf(f.Erase(f.Ctx, pool.EraseOptions{})), pool.ErrInvalid, "scope")
	redisServer := redistest.Start(t)
	shared := must(cache.NewRedis(redisServer.URL, zerolog.Nop()))
	defer shared.Close()
	w := f.Start(worker.Config{Tools: []*tools.Tool{pooltest.NewProbe("lookup", nil, tools.ReadOnly(), tools.Cache(time.Hour)).Tool}, Cache: shared})
	f.Do("lookup", `{}`, pool.Options{Scope: "acme"})
	redisServer.Kill()
	erased, err := f.Erase(f.Ctx, pool.EraseOptions{Scope: "acme"})
	if wantError(t, err, pool.ErrCacheNotCleared, "its Redis failed"); erased.Calls != 1 {
		t.Errorf("it erased %+v", erased)
	}
	f.Must(w.Stop())
	wantError(t, errOf(f.Erase(f.Ctx, pool.EraseOptions{Scope: "acme"})), pool.ErrCacheNotCleared, "has no worker")
	opts := pool.EraseOptions{Scope: "acme", ClearIdleCache: func(context.Context) (int, error) { return 0, errors.New("it is down") }}
	wantError(t, errOf(f.Erase(f.Ctx, opts)), pool.ErrCacheNotCleared, "it is down")
	opts.ClearIdleCache = func(context.Context) (int, error) { return 3, nil }
	if erased := f.erase(opts); erased.CacheEntries != 3 {
		t.Errorf("it erased %+v", erased)
	}
}

func TestAWithdrawnCopyAndARevokedTokenLeaveNothingBehind(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	limited := pooltest.NewProbe("limited", func(context.Context) error { return tools.RateLimited(5*time.Minute, nil) }, tools.Serial("one"))
	echo := pooltest.NewProbe("echo", nil, tools.Serial("one-more"))
	f.Serve(limited.Tool, echo.Tool)
	acme := pool.Options{Scope: "acme"}
	for _, padding := range []int{0, 2 << 10, 300 << 10} {
		text := strings.Repeat("x", padding) + "zebra"
		pooltest.Want(t, f.Do("echo", fmt.Sprintf(`{"text":%q}`, text), acme), "ok", text)
	}
	f.Do("echo", `{}`, pool.Options{Scope: "other"}) // or the broker would delete the emptied files
	for _, name := range []string{"zebra", "kept"} {
		must(f.CreateToken(f.Ctx, protocol.Token{Name: name, Scope: name}))
	}
	f.Must(f.RevokeToken(f.Ctx, "zebra"))
	withdrawals := must(f.Broker.Connect(t).SubscribeSync("$JS.API.STREAM.MSG.DELETE.TOOLPOOL_default_CALLS"))
	f.Queue(acme, pooltest.ToolCall("limited", `{"text":"zebra"}`))
	must(withdrawals.NextMsgWithContext(f.Ctx))

	var progress protocol.Erased
	erased := f.erase(pool.EraseOptions{Scope: "acme", OnProgress: func(e protocol.Erased) { progress = e }})
	if erased.Calls != 4 || progress != erased {
		t.Errorf("it erased %+v, and last reported %+v", erased, progress)
	}
	if files := f.filesWith("zebra"); len(files) > 0 {
		t.Errorf("the arguments or the token are still in %v", files)
	}
}

func TestAnEraseWorksAtFormatOne(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	js, subject := f.JetStream(), "toolpool.default.settings"
	settings := must(must(js.Stream(f.Ctx, "TOOLPOOL_default_CONFIG")).GetLastMsgForSubject(f.Ctx, subject)).Data
	must(js.Publish(f.Ctx, subject, bytes.Replace(settings, []byte(`"v":2`), []byte(`"v":1`), 1)))
	pooltest.Eventually(t, "the pool has read its settings", func() bool { return f.Store().Known().Format == 1 })
	f.Serve(pooltest.NewProbe("pay", nil).Tool)
	f.Do("pay", `{}`, pool.Options{Scope: "yakcorp"})
	f.runAgent("zebracorp", agent.Options{Scope: "zebracorp"}, pooltest.ToolCall("pay", `{"to":"zebracorp"}`))
	if erased := f.erase(pool.EraseOptions{Scope: "zebracorp"}); erased.Calls != 1 || erased.Runs != 1 {
		t.Errorf("it erased %+v", erased)
	}
	if files := f.filesWith("zebracorp"); len(files) > 0 {
		t.Errorf("the scope is still in %v", files)
	}
	pooltest.Want(t, f.Do("pay", `{}`), "ok")
}

func TestAnEraseStopsARunThatIsBeingDriven(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	slow := pooltest.Blocker("slow", tools.Concurrency(1), tools.Serial("one"))
	f.Serve(slow.Tool)
	call := pooltest.ToolCall("slow", `{"for":"zebracorp"}`)
	model := script.New(script.Turn{Calls: []protocol.ToolCall{call}}, script.Turn{Say: "Done."})
	driven, done := must(agent.New(f.Pool, agent.Config{Model: model})), make(chan error)
	go func() {
		done <- errOf(driven.Run(f.Ctx, "zebracorp", agent.Options{Scope: "zebracorp", Run: "zebracorp-1"}))
	}()
	slow.AwaitRuns(t, 1)
	f.Queue(pool.Options{Scope: "zebracorp"}, call, call, call)
	other := f.Queue(pool.Options{Scope: "yakcorp"}, pooltest.ToolCall("slow", `{}`))

	if erased := f.erase(pool.EraseOptions{Scope: "zebracorp"}); erased.Calls != 4 || erased.Cancelled != 4 || erased.Runs != 1 {
		t.Errorf("it erased %+v", erased)
	}
	if err := <-done; !errors.Is(err, agent.ErrCancelled) {
		t.Errorf("the run ended with %v", err)
	}
	slow.Release()
	pooltest.WantAll(t, other(), "ok")
	slow.WantRuns(t, 2) // the run's call, and the other scope's
	if files := f.filesWith("zebracorp"); len(files) > 0 {
		t.Errorf("the scope is still in %v", files)
	}
}

func TestACallThatTakesAHalfErasedKeyKeepsItsResult(t *testing.T) {
	t.Parallel()
	f := newSearchedFleet(t)
	pay := pooltest.NewProbe("pay", nil)
	f.Serve(pay.Tool)
	f.Do("pay", `{}`, pool.Options{Scope: "acme", Run: "order"})
	c := must(f.Store().Calls.Get(f.Ctx, "order.0.0"))
	f.Must(f.Store().Erasure.Save(f.Ctx, "acme", &store.Plan{Calls: []store.PlannedCall{{Key: c.Key, Nonce: c.Nonce}}}))
	f.Must(f.Store().Retention.RemoveCall(f.Ctx, c))
	pooltest.Want(t, f.Do("pay", `{}`, pool.Options{Scope: "other", Run: "order"}), "failed", "is taken")

	if erased := f.erase(pool.EraseOptions{Scope: "acme"}); erased != (protocol.Erased{Events: 2}) {
		t.Errorf("it erased %+v", erased)
	}
	pooltest.Want(t, must(f.Life(f.Ctx, "order.0.0")).Result, "failed", "is taken")
	pay.WantRuns(t, 1)
}
