package middleware_test

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func Example() {
	needUser := func(next middleware.Handler) middleware.Handler {
		return func(ctx context.Context, req middleware.Request) (protocol.Result, error) {
			if req.Call.Meta["user"] == "" {
				return protocol.Result{}, protocol.Errorf(protocol.KindDenied, "sign in first")
			}
			return next(ctx, req)
		}
	}
	greet := func(_ context.Context, req middleware.Request) (protocol.Result, error) {
		return protocol.Result{Content: "Hello, " + req.Call.Meta["user"]}, nil
	}
	handle := middleware.Chain(middleware.Errors(), needUser)(greet)

	for _, user := range []string{"ann", ""} {
		call := protocol.Call{Name: "greet", Meta: map[string]string{"user": user}}
		res, _ := handle(context.Background(), middleware.Request{Call: call})
		fmt.Println(res.Status, "-", res.Content)
	}
	// Output:
	// ok - Hello, ann
	// error - Error: greet was denied: sign in first
}
