package console_test

import (
	"context"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func showProgress(t *testing.T, s scene) {
	job := pooltest.NewProbe("job", func(ctx context.Context) error {
		tools.Report(ctx, protocol.Progress{Message: "shading", Done: 3, Total: 10})
		err := tools.Checkpoint(ctx, map[string]int{"frame": 3})
		<-ctx.Done()
		return err
	})
	s.fleet.Serve(job.Tool)
	s.fleet.Queue(pool.Options{Run: "job"}, pooltest.ToolCall("job", `{}`))
	job.AwaitRuns(t, 1)
	s.visit("calls/job.0.0")
	s.see("p", "3 of 10: shading")
	s.see("ol.story", "Last checkpoint, in try 1")
	s.see("pre", "frame")

	broken := pooltest.NewProbe("broken", func(context.Context) error {
		return &protocol.Error{Message: "KeyError", Detail: "Traceback of the tool"}
	})
	s.fleet.Serve(broken.Tool)
	s.fleet.Queue(pool.Options{Run: "broken"}, pooltest.ToolCall("broken", `{}`))
	s.visit("calls/broken.0.0")
	s.see("pre", "Traceback of the tool")
}
