package protocol_test

import (
	"math"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestDefaultDeadlineCoversEveryTry(t *testing.T) {
	for timeout, want := range map[time.Duration]time.Duration{
		0:             time.Hour,
		time.Hour:     3*time.Hour + 3750*time.Millisecond,
		math.MaxInt64: 100 * 365 * 24 * time.Hour,
	} {
		if got := (protocol.ToolSpec{Timeout: timeout}).WithDefaults().Deadline; got != want {
			t.Errorf("timeout %v gave the deadline %v, want %v", timeout, got, want)
		}
	}
}

func TestValidate(t *testing.T) {
	good := protocol.ToolSpec{Name: "stock", Description: "Count stock."}
	if err := good.WithDefaults().Validate(); err != nil {
		t.Error(err)
	}
	for want, spoil := range map[string]func(*protocol.ToolSpec){
		`"a.b" is not valid`:    func(s *protocol.ToolSpec) { s.Name = "a.b" },
		`"*" is not valid`:      func(s *protocol.ToolSpec) { s.Invalidates = []string{"*"} },
		"needs a description":   func(s *protocol.ToolSpec) { s.Description = " " },
		`effect "pure"`:         func(s *protocol.ToolSpec) { s.Effect = "pure" },
		"only a read-only tool": func(s *protocol.ToolSpec) { s.Cache = time.Minute },
		"cannot be negative":    func(s *protocol.ToolSpec) { s.Timeout = -1 },
		"count and period":      func(s *protocol.ToolSpec) { s.Rate.Count = 10 },
		"from 1 to 1000":        func(s *protocol.ToolSpec) { s.Retry.Attempts = 1001 },
		"retry delay":           func(s *protocol.ToolSpec) { s.Retry.Delay = -1 },
		`retry on "slow"`:       func(s *protocol.ToolSpec) { s.Retry.On = []protocol.Kind{"slow"} },
	} {
		spec := good
		spoil(&spec)
		if err := spec.Validate(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestRetriesFollowTheEffect(t *testing.T) {
	for _, c := range []struct {
		effect protocol.Effect
		try    int
		err    protocol.Error
		want   bool
	}{
		{protocol.ReadOnly, 2, protocol.Error{Kind: protocol.KindTimeout}, true},
		{protocol.ReadOnly, 3, protocol.Error{Kind: protocol.KindTimeout}, false},
		{protocol.ReadOnly, 1, protocol.Error{Kind: protocol.KindFailed}, false},
		{protocol.ReadOnly, 1, protocol.Error{Kind: protocol.KindBadOutput}, true},
		{protocol.Idempotent, 1, protocol.Error{Kind: protocol.KindRateLimited}, true},
		{protocol.SideEffects, 1, protocol.Error{Kind: protocol.KindBadOutput}, false},
		{protocol.SideEffects, 1, protocol.Error{Kind: protocol.KindUnavailable, NoEffect: true}, true},
		{"", 1, protocol.Error{Kind: protocol.KindUnavailable}, false},
	} {
		spec := protocol.ToolSpec{Effect: c.effect, Retry: protocol.RetryPolicy{On: []protocol.Kind{protocol.KindBadOutput}}}
		if spec.Retries(c.try, &c.err) != c.want {
			t.Errorf("want %+v", c)
		}
	}
}

func TestWaitsDoubleUpToTheCap(t *testing.T) {
	for try, middle := range map[int]time.Duration{1: time.Second, 2: 2 * time.Second, 6: 32 * time.Second, 999: time.Minute} {
		for range 100 {
			if wait := (protocol.RetryPolicy{}).Wait(try); wait < middle*3/4 || wait > min(middle*5/4, time.Minute) {
				t.Fatalf("after try %d the wait is %v", try, wait)
			}
		}
	}
	if wait := (protocol.RetryPolicy{MaxDelay: math.MaxInt64}).Wait(999); wait < time.Hour {
		t.Errorf("with no cap the wait is %v", wait)
	}
}
