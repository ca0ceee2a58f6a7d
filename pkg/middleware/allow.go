package middleware

import (
	"context"
	"path"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Allow refuses, as denied, a call to any tool that is not Allowed.
func Allow(allow, deny []string) Middleware {
	return func(next Handler) Handler {
		return func(ctx context.Context, req Request) (protocol.Result, error) {
			if !Allowed(req.Call.Name, allow, deny) {
				return protocol.Result{}, &protocol.Error{
					Kind: protocol.KindDenied, Message: "this tool is not allowed here", NoEffect: true,
				}
			}
			return next(ctx, req)
		}
	}
}

// Allowed reports whether a tool's name matches no pattern of deny and, unless allow is empty,
// some pattern of allow. Patterns are those of path.Match, such as delete_*. A malformed one
// errs on the safe side: it denies every tool, or allows none.
func Allowed(name string, allow, deny []string) bool {
	denied := slices.ContainsFunc(deny, func(pattern string) bool {
		matched, err := path.Match(pattern, name)
		return matched || err != nil
	})
	listed := slices.ContainsFunc(allow, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
	return !denied && (listed || len(allow) == 0)
}
