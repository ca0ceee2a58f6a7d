//go:build unix

package command_test

import (
	"context"
	"encoding/json"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestReportsAndCheckpoints(t *testing.T) {
	var heard []string
	ctx := tools.WithCall(t.Context(), tools.Call{Checkpoint: []byte(`{"n":9007199254740993}`)})
	ctx = tools.WithProgress(ctx, func(p protocol.Progress) { heard = append(heard, p.Message[:min(len(p.Message), 22)]) })
	ctx = tools.WithCheckpoints(ctx, func(_ context.Context, state json.RawMessage) error {
		heard = append(heard, string(state))
		return nil
	})
	got, err := newTool(t, shell(`echo "$TOOLPOOL_REPORT"; exec >>"$TOOLPOOL_REPORT"
		echo '{"message": "one", "checkpoint": 1}'
		echo '{"message": "two", "checkpoint": null}'
		head -c 1000000 /dev/zero | tr '\0' x; echo; echo
		printf '{"checkpoint": %s}' "$TOOLPOOL_CHECKPOINT"`)).Invoke(ctx, `{}`)
	if want := []string{"one", "1", "two", "not a valid report: xx", `{"n":9007199254740993}`}; err != nil || !slices.Equal(heard, want) {
		t.Errorf("got %q and %v, want %q", heard, err, want)
	}
	if _, err := os.Stat(got.Content); err == nil {
		t.Errorf("%s is left behind", got.Content)
	}
}

func TestAReportIsHeardWhileItsProgramRuns(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	var heard protocol.Progress
	ctx = tools.WithProgress(ctx, func(p protocol.Progress) { heard = p; cancel() })
	_, err := newTool(t, shell(`echo "{\"done\": 3, \"total\": 10, \"message\": \"${TOOLPOOL_CHECKPOINT-unset}\"}" >>"$TOOLPOOL_REPORT"; sleep 60`)).Invoke(ctx, `{}`)
	if err == nil || heard.Message != "unset" || heard.Done != 3 || heard.Total != 10 {
		t.Errorf("got %+v and %v", heard, err)
	}
}

func TestAProgramRunsWithNoTemporaryFolder(t *testing.T) {
	t.Setenv("TMPDIR", t.TempDir()+"/missing")
	if got, err := newTool(t, words("env")).Invoke(t.Context(), `{}`); err != nil || strings.Contains(got.Content, "TOOLPOOL_REPORT") {
		t.Errorf("got %q and %v", got.Content, err)
	}
}
