package middleware

import (
	"context"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Validate runs the request's CheckArgs, if any, and passes on the arguments that it returns.
// An error with no more exact kind than failed becomes invalid_args.
func Validate() Middleware {
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (protocol.Result, error) {
			if req.CheckArgs == nil {
				return next(ctx, req)
			}
			checked, err := req.CheckArgs(req.Call.Args)
			if err != nil {
				refusal := protocol.Classify(err)
				refusal.NoEffect = true
				if refusal.Kind == protocol.KindFailed {
					refusal.Kind = protocol.KindInvalidArgs
				}
				return protocol.Result{}, refusal
			}
			req.Call.Args = checked
			return next(ctx, req)
		}
	}
}
