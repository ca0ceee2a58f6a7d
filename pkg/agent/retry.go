package agent

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Retry says how a model is asked again. Zero fields take defaults.
type Retry struct {
	// Attempts counts all requests. It defaults to 3.
	Attempts int
	// Delay is the first wait, 1 s by default. It doubles up to MaxDelay, 60 s by default.
	Delay, MaxDelay time.Duration
}

// ModelRetry asks again after a temporary failure: a rate limit, a server's error, a broken stream.
// It waits at least as long as Retry-After says, and gives up at once if that is past MaxDelay.
func ModelRetry(retry Retry) Middleware {
	policy := protocol.ToolSpec{Retry: protocol.RetryPolicy{Attempts: retry.Attempts, Delay: retry.Delay, MaxDelay: retry.MaxDelay}}.WithDefaults().Retry
	return Middleware{Name: "model_retry", WrapModelCall: func(ctx context.Context, req ModelRequest, next ModelHandler) (protocol.Message, error) {
		for try := 1; ; try++ {
			message, err := next(ctx, req)
			failure, _ := errors.AsType[*model.Error](err)
			switch {
			case failure == nil || !failure.Temporary:
				return message, err
			case failure.RetryAfter > policy.MaxDelay:
				return message, fmt.Errorf("%w (it asks for a wait of %s)", err, failure.RetryAfter.Round(time.Second))
			case try >= policy.Attempts:
				return message, err
			}
			if err := sleep.For(ctx, max(policy.Wait(try), failure.RetryAfter)); err != nil {
				return message, err
			}
		}
	}}
}
