package middleware

import (
	"context"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/core/handback"
	"github.com/toolpool-dev/toolpool/internal/telemetry/calllog"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Log writes a line for each call: a success at info level, a failure at warn. It leaves out
// arguments, results and error messages, any of which may hold secrets.
// A call that is handed back to wait has its line when it ends.
func Log(logger zerolog.Logger) Middleware {
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (res protocol.Result, err error) {
			start := time.Now()
			if holder := handback.From(ctx); holder != nil {
				start = start.Add(-holder.RanAhead())
			}
			res, err = next(ctx, req)
			if !handback.Left(ctx) {
				calllog.Write(&logger, &req.Call, &res, err, time.Since(start))
			}
			return res, err
		}
	}
}
