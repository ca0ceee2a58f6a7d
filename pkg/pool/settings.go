package pool

import (
	"context"
	"fmt"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Info is a pool's settings, and how much it holds.
type Info struct {
	Name     string            `json:"name"`
	Settings protocol.Settings `json:"settings"`
	// Format is that of the stored data. Upgrade raises it.
	Format int `json:"format"`
	// Calls counts the stored calls, and Bytes what they, their results and agents' runs take of the budget.
	Calls int   `json:"calls"`
	Bytes int64 `json:"bytes"`
	// RunBytes is the runs' part of Bytes.
	RunBytes int64 `json:"run_bytes"`
	// ReceiptBytes keep the ids of trimmed calls from running again. They lie outside the budget.
	ReceiptBytes int64 `json:"receipt_bytes"`
}

// Info reads the pool's settings and size.
func (p *Pool) Info(ctx context.Context) (Info, error) {
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil {
		return Info{}, err
	}
	extent, err := p.stored().Retention.Extent(ctx)
	return Info{
		Name: p.Name(), Settings: catalog.Settings, Format: catalog.Format,
		Calls: int(extent.Calls), Bytes: extent.Bytes, RunBytes: extent.RunBytes, ReceiptBytes: extent.ReceiptBytes,
	}, err
}

// Configure changes the settings whose fields are not zero. Running processes follow within a lease.
func (p *Pool) Configure(ctx context.Context, change protocol.Settings) error {
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil {
		return err
	}
	settings := change.Over(catalog.Settings)
	if err := settings.Validate(); err != nil {
		return dispatch.Invalid(err)
	}
	if change.RunRetention > 0 && catalog.Format < 2 {
		return dispatch.Errorf(ErrConflict, "runs cannot expire, as %w", store.ErrFormat)
	}
	defer p.dispatcher().Refresh()
	if err = p.stored().Config.Change(ctx, change); err != nil && settings.Replicas > catalog.Settings.Replicas {
		return fmt.Errorf("%w; %d replicas need a NATS cluster of at least that many nodes", err, settings.Replicas)
	}
	return err
}

// Upgrade raises the pool to the newest format, which earlier releases cannot open. It cannot be undone.
// While a worker of such a release lives, or one drives a run, it is ErrConflict and names them.
func (p *Pool) Upgrade(ctx context.Context) error {
	catalog, err := p.stored().Config.Read(ctx)
	if err != nil || catalog.Format == store.NewestFormat {
		return err
	}
	outdated, err := p.stored().Presence.Outdated(ctx)
	if err != nil {
		return err
	}
	if len(outdated) > 0 {
		return dispatch.Errorf(ErrConflict, "pool %s is still used by an earlier release (%s): stop or upgrade each, and try again; "+
			"one that was killed counts for %s more", p.Name(), strings.Join(outdated, ", "), catalog.Settings.Lease)
	}
	return p.stored().Config.Upgrade(ctx)
}
