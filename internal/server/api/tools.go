package api

import (
	"net/http"

	"github.com/toolpool-dev/toolpool/pkg/model"
)

// listTools gives every known tool with its queue, or else those on offer as a provider takes them.
func (s *server) listTools(r *http.Request) (any, error) {
	var format string
	if err := readQuery(r, params{"format": oneOf(&format, "openai", "anthropic")}); err != nil {
		return nil, err
	}
	if format == "" {
		tools, err := s.pool.Tools(r.Context())
		return object{"tools": list(tools)}, err
	}
	specs, err := s.pool.Specs(r.Context())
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

func (s *server) listWorkers(r *http.Request) (any, error) {
	workers, err := s.pool.Workers(r.Context())
	return object{"workers": list(workers)}, err
}

func (s *server) readPool(r *http.Request) (any, error) { return s.pool.Info(r.Context()) }

// list keeps an empty list from becoming null.
func list[T any](items []T) []T {
	if items == nil {
		return []T{}
	}
	return items
}
