package args

import "slices"

// admitNull gives OpenAPI's nullable its meaning, in JSON Schema's own keywords.
func admitNull(schema map[string]any, _ []string) {
	if schema["nullable"] != true && schema["x-nullable"] != true {
		return
	}
	if name, ok := schema["type"].(string); ok {
		schema["type"] = []any{name}
	}
	null := map[string]any{"type": "null"}
	if types, ok := schema["type"].([]any); ok && !slices.Contains(types, "null") {
		schema["type"] = append(types, "null")
	}
	if values, ok := schema["enum"].([]any); ok && !slices.Contains(values, nil) {
		schema["enum"] = append(values, nil)
	}
	if branches, ok := schema["anyOf"].([]any); ok {
		schema["anyOf"] = append(branches, null)
	}
	// These have no list for null to join, so they become the other branch of a choice.
	rest := map[string]any{}
	for _, keyword := range []string{"$ref", "allOf", "oneOf", "const", "not"} {
		if value, ok := schema[keyword]; ok {
			rest[keyword] = value
			delete(schema, keyword)
		}
	}
	if len(rest) > 0 {
		schema["allOf"] = []any{map[string]any{"anyOf": []any{null, rest}}}
	}
}
