package middleware

import (
	"context"
	"fmt"
	"runtime/debug"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Errors turns an error, or a panic in the steps inside it, into a result that a model can
// act on. A panic's value and stack go to the context's logger, never into the result.
func Errors() Middleware {
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (res protocol.Result, err error) {
			defer func() {
				if value := recover(); value != nil {
					zerolog.Ctx(ctx).Error().Str("tool", req.Call.Name).Str("key", string(req.Call.Key)).
						Str("panic", fmt.Sprint(value)).Bytes("stack", debug.Stack()).Msg("a middleware panicked")
					err = protocol.Errorf(protocol.KindFailed, "the worker hit an internal error; its log has the details")
				}
				decision := res.Cache // Complete drops it from a failure
				res, err = protocol.Complete(req.Call, res, err), nil
				res.Cache = decision
			}()
			return next(ctx, req)
		}
	}
}
