package placeholder

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
)

// Parameters returns the schema for a tool that fills in templates. A declared schema must have
// a property for each argument that they name. Without one, those arguments are all required.
func Parameters(declared json.RawMessage, templates ...Template) (json.RawMessage, error) {
	used := map[string]struct{}{}
	for _, t := range templates {
		for _, name := range t.names {
			if isArgument(name) {
				used[name] = struct{}{}
			}
		}
	}
	if len(used) == 0 {
		return declared, nil
	}
	names := slices.Sorted(maps.Keys(used))
	if len(declared) == 0 {
		return json.Marshal(map[string]any{"type": "object", "properties": used, "required": names})
	}
	var schema struct {
		Properties map[string]json.RawMessage `json:"properties"`
	}
	if err := json.Unmarshal(declared, &schema); err != nil {
		return nil, fmt.Errorf("the parameters are not the JSON Schema of an object: %w", err)
	}
	for _, name := range names {
		// A schema that lists no properties of its own may have them behind $ref or anyOf.
		if _, ok := schema.Properties[name]; !ok && schema.Properties != nil {
			return nil, fmt.Errorf("{{%.80s}} is not among the parameters, which are %v", name, slices.Sorted(maps.Keys(schema.Properties)))
		}
	}
	return declared, nil
}
