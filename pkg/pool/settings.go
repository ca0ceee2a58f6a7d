package pool

import (
	"context"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Info is a pool's settings, and how much it holds.
type Info struct {
	Name     string            `json:"name"`
	Settings protocol.Settings `json:"settings"`
	// Calls counts the stored calls, and Bytes what they and their results take of the budget.
	Calls int   `json:"calls"`
	Bytes int64 `json:"bytes"`
}

// Info reads the pool's settings and size.
func (p *Pool) Info(ctx context.Context) (Info, error) {
	catalog, err := p.stored().Catalog(ctx)
	if err != nil {
		return Info{}, err
	}
	extent, err := p.stored().Extent(ctx)
	return Info{Name: p.Name(), Settings: catalog.Settings, Calls: int(extent.Calls), Bytes: extent.Bytes}, err
}

// Configure changes the settings whose fields are not zero. Running processes follow within a lease.
func (p *Pool) Configure(ctx context.Context, change protocol.Settings) error {
	catalog, err := p.stored().Catalog(ctx)
	if err != nil {
		return err
	}
	settings := change.Over(catalog.Settings)
	if err := settings.Validate(); err != nil {
		return dispatch.Invalid(err)
	}
	defer p.dispatcher().Forget()
	if err = p.stored().Configure(ctx, settings); err != nil && settings.Replicas > catalog.Settings.Replicas {
		return fmt.Errorf("%w; %d replicas need a NATS cluster of at least that many nodes", err, settings.Replicas)
	}
	return err
}
