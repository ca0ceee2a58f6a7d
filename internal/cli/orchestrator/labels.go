package orchestrator

import (
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
)

// labelFlags say for whom calls are made.
type labelFlags struct {
	Scope string            `placeholder:"TENANT" help:"The tenant. It reaches the tools, and keeps cached results apart."`
	Meta  map[string]string `placeholder:"KEY=VALUE" mapsep:"none" help:"A label that does the same, such as user=ada. Repeatable."`
}

func (l labelFlags) check() error { return dispatch.CheckLabels(l.Scope, l.Meta) }
