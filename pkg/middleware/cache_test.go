package middleware_test

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func decision(t *testing.T, handle middleware.Handler, req middleware.Request, want protocol.CacheDecision) {
	t.Helper()
	if res, _ := handle(t.Context(), req); res.Cache != want {
		t.Errorf("the cache's decision is %q, want %q", res.Cache, want)
	}
}

func TestAHitIsTheWholeOutputUnderTheAskingCall(t *testing.T) {
	output := protocol.Result{
		Content: "a < b", Value: json.RawMessage(`{"n":9007199254740993,"s":"<"}`), Artifact: json.RawMessage(`[1]`),
		Parts: []protocol.Part{{MediaType: "image/png", Data: []byte{0, 255}}},
	}
	first, second := request("{}"), request("{}")
	second.Call.Key, second.Call.ID = "s.1.2", "c2"
	ran := output.For(first.Call)
	ran.Attempts, ran.Worker = 2, "w1"
	handle := middleware.Cache(cache.NewMemory(0))(answering(ran, nil))
	decision(t, handle, first, protocol.CacheMiss)

	got, err := handle(t.Context(), second)
	want := output.For(second.Call)
	want.Status, want.Cached, want.Cache = protocol.StatusOK, true, protocol.CacheHit
	if diff := cmp.Diff(want, got); err != nil || diff != "" {
		t.Error(err, diff)
	}
}

func TestWhichCallsShareAnEntry(t *testing.T) {
	type req = middleware.Request
	withArgs := func(args string) func(*req) { return func(r *req) { r.Call.Args = json.RawMessage(args) } }
	for name, c := range map[string]struct {
		change func(*req)
		want   protocol.CacheDecision
	}{
		"key order and spaces": {withArgs(`{ "y": 2, "x": 9007199254740995 }`), protocol.CacheHit},
		"the next big integer": {withArgs(`{"x":9007199254740996,"y":2}`), protocol.CacheMiss},
		"pool":                 {func(r *req) { r.Pool = "other" }, protocol.CacheMiss},
		"tool":                 {func(r *req) { r.Call.Name = "other" }, protocol.CacheMiss},
		"version":              {func(r *req) { r.Spec.Version = "2" }, protocol.CacheMiss},
		"scope":                {func(r *req) { r.Call.Scope = "acme" }, protocol.CacheMiss},
		"meta":                 {func(r *req) { r.Call.Meta = map[string]string{"user": "bob"} }, protocol.CacheMiss},
		"meta split elsewhere": {func(r *req) { r.Call.Meta = map[string]string{"usera": "nn"} }, protocol.CacheMiss},
		"no cache":             {func(r *req) { r.Call.NoCache = true }, protocol.CacheBypassed},
		"replay":               {func(r *req) { r.Call.ReplayOf = "old.0.0" }, protocol.CacheBypassed},
		"broken arguments":     {withArgs(`{"x":`), protocol.CacheBypassed},
		"not cacheable":        {func(r *req) { r.Spec.Cache = 0 }, ""},
		"not read-only":        {func(r *req) { r.Spec.Effect = protocol.Idempotent }, ""},
	} {
		t.Run(name, func(t *testing.T) {
			handle := middleware.Cache(cache.NewMemory(0))(echo)
			r := request(`{"x":9007199254740995,"y":2}`)
			r.Call.Meta = map[string]string{"user": "ann"}
			decision(t, handle, r, protocol.CacheMiss)
			c.change(&r)
			decision(t, handle, r, c.want)
		})
	}
}

func TestOnlyAnOrdinarySuccessIsStoredAndOnlyForItsTTL(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cached := middleware.Cache(cache.NewMemory(0))
		req, bypassing := request("{}"), request("{}")
		bypassing.Call.NoCache = true
		decision(t, cached(echo), bypassing, protocol.CacheBypassed)
		decision(t, cached(answering(protocol.Result{}, errors.New("down"))), req, protocol.CacheMiss)
		decision(t, cached(answering(protocol.Failure(req.Call, errors.New("down"), 1), nil)), req, protocol.CacheMiss)
		decision(t, cached(echo), req, protocol.CacheMiss)
		time.Sleep(req.Spec.Cache - 1)
		decision(t, cached(echo), req, protocol.CacheHit)
		time.Sleep(time.Nanosecond)
		decision(t, cached(echo), req, protocol.CacheMiss)
	})
}

func restock() middleware.Request {
	req := request("{}")
	req.Call.Name, req.Spec = "restock", protocol.ToolSpec{Name: "restock", Invalidates: []string{"stock"}}
	return req
}

func TestInvalidatesEmptiesOneScopeWhateverTheOutcome(t *testing.T) {
	for name, write := range map[string]middleware.Handler{
		"success": echo,
		"unknown": answering(protocol.Result{}, &protocol.Error{Kind: protocol.KindOutcomeUnknown}),
		"panic":   func(context.Context, middleware.Request) (protocol.Result, error) { panic("broken") },
	} {
		t.Run(name, func(t *testing.T) {
			cached := middleware.Chain(middleware.Errors(), middleware.Cache(cache.NewMemory(0)))
			mine, theirs := request("{}"), request("{}")
			theirs.Call.Scope = "acme"
			decision(t, cached(echo), mine, protocol.CacheMiss)
			decision(t, cached(echo), theirs, protocol.CacheMiss)
			decision(t, cached(write), restock(), "")
			decision(t, cached(echo), mine, protocol.CacheMiss)
			decision(t, cached(echo), theirs, protocol.CacheHit)
		})
	}
}
