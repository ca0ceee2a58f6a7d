package worker_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestOnlyAToolsOwnWordPermitsARepeat(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	retry := tools.Retry(protocol.RetryPolicy{Delay: time.Millisecond})
	mail := pooltest.NewProbe("mail", func(context.Context) error { return tools.NoEffect(errors.New("busy")) }, retry)
	f.Serve(mail.Tool)
	for name, afterCharging := range map[string]func(context.Context) error{
		"dials": func(context.Context) error { return &net.OpError{Op: "dial", Err: errors.New("connection refused")} },
		"invokes": func(ctx context.Context) error {
			_, err := mail.Invoke(ctx, `{}`)
			return fmt.Errorf("mail: %w", err)
		},
		"calls": func(ctx context.Context) error {
			result, _ := f.Call(ctx, pooltest.ToolCall("mail", `{}`), pool.Options{})
			return fmt.Errorf("mail: %w", result.Error)
		},
	} {
		charge := pooltest.NewProbe(name, afterCharging, retry)
		f.Serve(charge.Tool)
		pooltest.Want(t, f.Do(name, `{}`), "outcome_unknown")
		charge.WantRuns(t, 1)
	}
}
