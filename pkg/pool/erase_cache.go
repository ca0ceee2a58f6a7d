package pool

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// ErrCacheNotCleared means that [Pool.Erase] has done all else, but that some of the scope's cache entries may remain.
var ErrCacheNotCleared = errors.New("the cache may still hold the scope's results")

// clearCaches has every live worker remove the scope's entries, since only a worker knows its cache.
func (e *eraser) clearCaches(ctx context.Context) error {
	roster, err := e.store.Presence.Roster(ctx, 0)
	if err != nil {
		return err
	}
	faults, err := e.askWorkers(ctx, slices.Sorted(maps.Keys(roster.Workers)))
	if err != nil {
		return err
	}
	catalog, err := e.store.Config.Read(ctx)
	if err != nil {
		return err
	}
	served := map[string]bool{}
	for _, specs := range roster.Specs {
		for tool := range specs {
			served[tool] = true
		}
	}
	var idle []string
	for tool, spec := range catalog.Tools {
		if spec.Cache > 0 && !served[tool] && roster.Serving(tool) == 0 {
			idle = append(idle, fmt.Sprintf("tool %s caches for %s, and has no worker that could clear its Redis", tool, spec.Cache))
		}
	}
	if len(idle) > 0 && e.ClearIdleCache != nil {
		entries, err := e.ClearIdleCache(ctx)
		e.erased.CacheEntries += entries
		if idle = nil; err != nil {
			faults = append(faults, "the cache of the tools that have no worker was not cleared, as "+err.Error())
		}
	}
	if faults = append(faults, idle...); len(faults) == 0 {
		return nil
	}
	slices.Sort(faults)
	return fmt.Errorf("%w: %s. All else is erased: put that right, and erase again", ErrCacheNotCleared, strings.Join(faults, "; "))
}

// askWorkers returns what kept any of the workers from clearing its cache.
func (e *eraser) askWorkers(ctx context.Context, silent []string) (faults []string, _ error) {
	answers := make(chan *store.Cleared, len(silent))
	ask, stop, err := e.store.Erasure.ClearCaches(e.Scope, func(answer *store.Cleared) {
		select {
		case answers <- answer:
		default: // it is asked again
		}
	})
	if err != nil {
		return nil, err
	}
	defer stop()
	const asks = 3
	for asked, again := 0, time.After(0); len(silent) > 0 && asked <= asks; {
		select {
		case <-again:
			if asked++; asked <= asks {
				err = ask(silent)
			}
			again = time.After(max(e.store.Settings().Lease, 2*time.Second))
		case answer := <-answers:
			e.erased.CacheEntries += answer.Entries
			if answer.Error != "" && slices.Contains(silent, answer.Worker) {
				faults = append(faults, "worker "+answer.Worker+" failed, as "+answer.Error)
			}
			silent = slices.DeleteFunc(silent, func(id string) bool { return id == answer.Worker })
		case <-ctx.Done():
			err = context.Cause(ctx)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, id := range silent {
		faults = append(faults, "worker "+id+" did not answer, and may be frozen or of an earlier release")
	}
	return faults, nil
}
