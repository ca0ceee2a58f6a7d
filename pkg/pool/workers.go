package pool

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Workers returns the live workers, by id. One that was killed stays listed for a lease.
func (p *Pool) Workers(ctx context.Context) ([]protocol.WorkerInfo, error) {
	roster, err := p.stored().Presence.Roster(ctx, 0)
	if err != nil {
		return nil, err
	}
	byID := func(a, b protocol.WorkerInfo) int { return strings.Compare(a.ID, b.ID) }
	return slices.SortedFunc(maps.Values(roster.Workers), byID), nil
}
