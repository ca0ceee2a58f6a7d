package api

import (
	"net/http"

	"github.com/toolpool-dev/toolpool/pkg/model"
)

// listTools gives every known tool with its queue, or else those on offer as a provider takes them.
func (g *Gateway) listTools(r *http.Request) (any, error) {
	var format string
	if err := readQuery(r, params{"format": oneOf(&format, "openai", "anthropic")}); err != nil {
		return nil, err
	}
	if format == "" {
		tools, err := g.pool.Tools(r.Context())
		return object{"tools": list(tools)}, err
	}
	specs, err := g.pool.Specs(r.Context())
	tools := make([]object, len(specs))
	for i, spec := range specs {
		schema := model.ToolSchema(spec.Parameters)
		if format == "openai" {
			tools[i] = object{"type": "function", "function": object{"name": spec.Name, "description": spec.Description, "parameters": schema}}
		} else {
			tools[i] = object{"name": spec.Name, "description": spec.Description, "input_schema": schema}
		}
	}
	return object{"tools": tools}, err
}

func (g *Gateway) listWorkers(r *http.Request) (any, error) {
	workers, err := g.pool.Workers(r.Context())
	return object{"workers": list(workers)}, err
}

func (g *Gateway) readPool(r *http.Request) (any, error) { return g.pool.Info(r.Context()) }

// list keeps an empty list from becoming null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
