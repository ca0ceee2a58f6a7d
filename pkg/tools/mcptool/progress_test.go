package mcptool_test

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestCheckpointsComeWholeAndBeforeTheAnswer(t *testing.T) {
	eachTransport(t, func(m *mounted) {
		var kept []string
		ctx := tools.WithCall(m.Context(), tools.Call{Checkpoint: []byte(`{"step":7}`)})
		ctx = tools.WithCheckpoints(ctx, func(_ context.Context, state json.RawMessage) error {
			kept = append(kept, string(state))
			return nil
		})
		_, err := m.tools["resume"].Invoke(ctx, "{}")
		if want := []string{`{"step":7}`, "9007199254740993"}; err != nil || !slices.Equal(kept, want) {
			m.Errorf("got %q and %v, want %q", kept, err, want)
		}
	})
}
