package middleware

import (
	"context"
	"errors"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/cache"
)

// EraseCached removes the entries that Cache has stored in c for one scope of a pool, and counts them.
// It fails unless c is a cache.Eraser.
func EraseCached(ctx context.Context, c cache.Cache, pool, scope string) (int, error) {
	eraser, ok := c.(cache.Eraser)
	if !ok {
		return 0, errors.New("its cache is no cache.Eraser")
	}
	prefix, suffix := pool+":", ":"+digest(nil, scope) // as in entryGroup
	return eraser.Erase(ctx, func(group string) bool { return strings.HasPrefix(group, prefix) && strings.HasSuffix(group, suffix) })
}
