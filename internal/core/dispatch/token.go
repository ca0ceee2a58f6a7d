package dispatch

import (
	"context"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type tokenKey struct{}

// WithToken says that a server acts for a token's holder. A decision then records the token's name, and
// the error for an unknown tool offers only the token's tools. It forbids nothing: the server does that.
func WithToken(ctx context.Context, token protocol.Token) context.Context {
	return context.WithValue(ctx, tokenKey{}, token)
}

func tokenOf(ctx context.Context) protocol.Token {
	token, _ := ctx.Value(tokenKey{}).(protocol.Token)
	return token
}

// MayName reports whether an error may name a tool, which it may unless the token of ctx cannot use it.
func MayName(ctx context.Context, tool string) bool {
	return middleware.Allowed(tool, tokenOf(ctx).Tools, nil)
}

// ToolNames returns the names of a catalog's tools, but for those that the token of ctx may not use.
func ToolNames(ctx context.Context, catalog *store.Catalog) (names []string) {
	for name := range catalog.Tools {
		if MayName(ctx, name) {
			names = append(names, name)
		}
	}
	return names
}
