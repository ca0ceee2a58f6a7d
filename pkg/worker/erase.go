package worker

import (
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
)

// eraseCached removes a scope's entries from the worker's cache, for a process that is erasing that scope.
func (w *Worker) eraseCached(scope string) (int, error) {
	if w.config.Chain != nil && slices.ContainsFunc(w.runners, func(s *toolRunner) bool { return s.spec.Cache > 0 }) {
		return 0, errors.New("it has a Chain of its own, whose cache it cannot reach: its program must call middleware.EraseCached")
	}
	return middleware.EraseCached(w.life, w.config.Cache, w.store.Pool(), scope)
}
