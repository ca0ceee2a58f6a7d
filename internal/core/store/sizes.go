package store

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	smallestBudget = 64 << 10
	// shrinkMargin is more than is written to a stream between measuring it and lowering its limit.
	shrinkMargin = 64 << 20
)

// sizes has each stream's max_bytes, for an account that requires them. It is nil for any other,
// since a stream's limit also refuses the results of calls that were accepted.
type sizes map[stream]int64

// sizesFor lets results, large bodies or runs each take the whole budget. Calls are refused long before half of it.
func sizesFor(budget int64) sizes {
	values := max(budget/32, 1<<20)
	return sizes{calls: budget / 2, events: budget, blobs: budget, runs: budget, config: values, workers: values}
}

func (z sizes) total() (bytes int64) {
	for _, limit := range z {
		bytes += limit
	}
	return bytes
}

// reservations is what bounds the sizes of the pool's streams.
type reservations struct {
	all, each allowance
	// least keeps a limit well above what its stream holds: a server deletes the oldest messages to meet a lower one.
	least sizes
}

// fit returns the sizes for the settings, or an error that names the limit in their way.
func (r reservations) fit(settings protocol.Settings) (sizes, error) {
	z := sizesFor(min(settings.MaxBytes, noLimit/4))
	for of := range z {
		z[of] = max(min(z[of], r.each.bytes), r.least[of])
	}
	needed, limit := z.total(), r.all
	if settings.MaxBytes > r.each.bytes {
		needed, limit = settings.MaxBytes, r.each
	}
	if needed > limit.bytes {
		return nil, fmt.Errorf("the broker's account has max_bytes_required, so a size budget of %s must reserve %s, but its %s leaves only %s",
			size(settings.MaxBytes), size(needed), limit.setting, size(limit.bytes))
	}
	// Where there is room, the largest result fits however small the budget is. Its text and its value are both stored.
	largest := min(4*int64(settings.MaxBodyBytes), r.each.bytes, z[blobs]+(r.all.bytes-needed)/2)
	z[blobs] = max(z[blobs], largest)
	return z, nil
}

// readReservations returns nil if the account does not require sizes.
func (s *link) readReservations(ctx context.Context, a account, settings protocol.Settings) (*reservations, error) {
	limits, copies, err := a.limitsFor(settings.Replicas)
	if err != nil || !limits.Limits.SizeRequired {
		return nil, err
	}
	r := &reservations{each: allowance{noLimit, maxStreamBytes}, least: sizes{}}
	if limits.Limits.StreamBytes > 0 {
		r.each.bytes = limits.Limits.StreamBytes
	}
	var held int64
	for of := range probeSubjects() {
		info, err := s.describe(ctx, of)
		if err != nil {
			return nil, err
		}
		if info.State.Bytes > 0 || info.Config.MaxBytes > 0 {
			r.least[of] = 2*info.State.Bytes + shrinkMargin
		}
		if info.Config.MaxBytes > 0 {
			r.least[of] = min(r.least[of], info.Config.MaxBytes)
			if len(a.Tiers) == 0 || info.Config.Replicas == settings.Replicas {
				held += info.Config.MaxBytes
			}
		}
	}
	wanted := 2*sizesFor(min(settings.MaxBytes, noLimit/16)).total() + 8*int64(settings.MaxBodyBytes) + r.least.total()
	r.all = s.allowance(ctx, limits, copies, held, wanted)
	return r, nil
}

// fitNewPool returns the settings of a new pool, and its streams' sizes. Where those are required, it
// halves the default budget until the pool takes about half of what the broker has left.
func (s *link) fitNewPool(ctx context.Context) (protocol.Settings, sizes, error) {
	account, err := s.account(ctx)
	settings := protocol.Settings{Replicas: account.fewestReplicas()}.WithDefaults()
	if err != nil {
		return settings, nil, err
	}
	r, err := s.readReservations(ctx, account, settings)
	if r == nil {
		return settings, nil, err
	}
	for settings.MaxBytes > smallestBudget && (2*sizesFor(settings.MaxBytes).total() > r.all.bytes || settings.MaxBytes > r.each.bytes) {
		settings.MaxBytes /= 2
	}
	z, err := r.fit(settings)
	return settings, z, err
}

// fitChange returns the streams' sizes for a pool's new settings.
func (s *link) fitChange(ctx context.Context, settings protocol.Settings) (sizes, error) {
	account, err := s.account(ctx)
	if err != nil {
		return nil, err
	}
	r, err := s.readReservations(ctx, account, settings)
	if r == nil {
		return nil, err
	}
	return r.fit(settings)
}
