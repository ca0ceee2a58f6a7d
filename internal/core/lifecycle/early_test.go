package lifecycle_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestWhichTriesMayBeTakenOverEarly(t *testing.T) {
	type (
		event = protocol.Event
		spec  = protocol.ToolSpec
	)
	for name, c := range map[string]struct {
		change func(*event, *spec)
		want   bool
	}{
		"read-only":                {func(*event, *spec) {}, true},
		"idempotent":               {func(e *event, s *spec) { e.Effect, s.Effect = protocol.Idempotent, protocol.Idempotent }, true},
		"after a checkpoint":       {func(e *event, _ *spec) { e.Type = protocol.EventCheckpoint }, true},
		"a third try, one drained": {func(e *event, _ *spec) { e.Try, e.Drained = 3, 1 }, true},
		"the last try":             {func(e *event, _ *spec) { e.Try = 3 }, false},
		"a side effect then":       {func(e *event, _ *spec) { e.Effect = protocol.SideEffects }, false},
		"a side effect now":        {func(_ *event, s *spec) { s.Effect = protocol.SideEffects }, false},
		"parked":                   {func(e *event, _ *spec) { e.Type = protocol.EventParked }, false},
		"with a serial key":        {func(_ *event, s *spec) { s.Serial = "one" }, false},
		"in a session":             {func(_ *event, s *spec) { s.Session = "one" }, false},
	} {
		started := event{Type: protocol.EventStarted, Try: 1, Effect: protocol.ReadOnly}
		tool := spec{Effect: protocol.ReadOnly, Retry: protocol.RetryPolicy{Attempts: 3}}
		c.change(&started, &tool)
		if got := lifecycle.MayTakeOverEarly(started, tool); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
