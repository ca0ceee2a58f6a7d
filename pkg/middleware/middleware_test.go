package middleware_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// request is a call to a cacheable tool.
func request(args string) middleware.Request {
	return middleware.Request{
		Pool: "default",
		Call: protocol.Call{Key: "r.0.0", ID: "c1", Name: "stock", Args: json.RawMessage(args)},
		Spec: protocol.ToolSpec{Name: "stock", Effect: protocol.ReadOnly, Cache: time.Minute}.WithDefaults(),
	}
}

func answering(res protocol.Result, err error) middleware.Handler {
	return func(context.Context, middleware.Request) (protocol.Result, error) { return res, err }
}

func echo(_ context.Context, req middleware.Request) (protocol.Result, error) {
	return protocol.Result{Content: string(req.Call.Args), Attempts: 1}, nil
}

func kind(err error) protocol.Kind {
	if err == nil {
		return ""
	}
	return protocol.Classify(err).Kind
}

func TestErrorsBecomeResults(t *testing.T) {
	tool := answering(protocol.Result{Attempts: 3, Cache: protocol.CacheMiss}, context.DeadlineExceeded)
	res, err := middleware.Errors()(tool)(t.Context(), request("{}"))
	if err != nil || res.Status != protocol.StatusError || res.ToolCallID != "c1" || res.Cache != protocol.CacheMiss ||
		!strings.Contains(res.Content, "stock timed out after 3 tries") {
		t.Errorf("got %+v, %v", res, err)
	}
}

func TestAPanicGoesToTheLogAndNotToTheModel(t *testing.T) {
	var log bytes.Buffer
	broken := func(context.Context, middleware.Request) (protocol.Result, error) { panic("hunter2") }
	res, err := middleware.Errors()(broken)(zerolog.New(&log).WithContext(t.Context()), request("{}"))
	stored, _ := json.Marshal(res)
	if err != nil || res.Error.Kind != protocol.KindFailed || bytes.Contains(stored, []byte("hunter2")) {
		t.Errorf("got %s, %v", stored, err)
	}
	if !strings.Contains(log.String(), "hunter2") || !strings.Contains(log.String(), "middleware_test.go") {
		t.Errorf("the log lacks the value or the stack: %s", &log)
	}
}

func TestLogHasOutcomesAndNoData(t *testing.T) {
	const secret = `{"password":"hunter2"}`
	failing := answering(protocol.Result{Attempts: 2}, protocol.Errorf(protocol.KindNotFound, "no hunter2"))
	for want, tool := range map[string]middleware.Handler{
		`"info","tool":"stock","key":"r.0.0","outcome":"ok","attempts":1,"ran_ms":`:        echo,
		`"warn","tool":"stock","key":"r.0.0","outcome":"not_found","attempts":2,"ran_ms":`: failing,
	} {
		var log bytes.Buffer
		_, _ = middleware.Log(zerolog.New(&log))(tool)(t.Context(), request(secret))
		if !strings.Contains(log.String(), want) || strings.Contains(log.String(), "hunter2") {
			t.Errorf("logged %s, want %s and no secret", &log, want)
		}
	}
}

func TestLogAllocatesNothingBelowItsLevel(t *testing.T) {
	var log bytes.Buffer
	handle := middleware.Log(zerolog.New(&log).Level(zerolog.WarnLevel))(answering(protocol.Result{}, nil))
	ctx, req := t.Context(), request("{}")
	if n := testing.AllocsPerRun(100, func() { _, _ = handle(ctx, req) }); n != 0 || log.Len() != 0 {
		t.Errorf("%v allocations, and the log holds %q", n, &log)
	}
}

func TestAllow(t *testing.T) {
	for _, c := range []struct {
		allow, deny string
		want        protocol.Kind
	}{
		{"", "", ""},
		{"other st*", "delete_*", ""},
		{"sto", "", protocol.KindDenied},
		{"stock", "*ck", protocol.KindDenied},
		{"[", "", protocol.KindDenied},
		{"", "delete_[", protocol.KindDenied},
	} {
		_, err := middleware.Allow(strings.Fields(c.allow), strings.Fields(c.deny))(echo)(t.Context(), request("{}"))
		if kind(err) != c.want {
			t.Errorf("%+v gave %v", c, err)
		}
	}
}

func TestValidatePassesOnCheckedArguments(t *testing.T) {
	req := request(`{"qty":"7"}`)
	req.CheckArgs = func(json.RawMessage) (json.RawMessage, error) { return json.RawMessage(`{"qty":7}`), nil }
	if res, err := middleware.Validate()(echo)(t.Context(), req); err != nil || res.Content != `{"qty":7}` {
		t.Errorf("got %q, %v", res.Content, err)
	}
}

func TestValidateRefuses(t *testing.T) {
	for want, refusal := range map[protocol.Kind]error{
		protocol.KindInvalidArgs: errors.New("qty is odd"),
		protocol.KindDenied:      fmt.Errorf("qty: %w", protocol.Errorf(protocol.KindDenied, "too many")),
	} {
		req := request("{}")
		req.CheckArgs = func(json.RawMessage) (json.RawMessage, error) { return nil, refusal }
		res, err := middleware.Validate()(echo)(t.Context(), req)
		if kind(err) != want || err.Error() != refusal.Error() || res.Attempts != 0 {
			t.Errorf("got %+v, %v, want %s", res, err, want)
		}
	}
}
