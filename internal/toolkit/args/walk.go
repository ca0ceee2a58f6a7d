package args

import (
	"slices"
	"strconv"
)

// walk visits node and each schema within it, the inner ones first. It follows unknown keywords too,
// as a reference may point into one.
func walk(node any, path []string, visit func(schema map[string]any, path []string)) {
	path = slices.Clip(path)
	switch node := node.(type) {
	case []any:
		for i, item := range node {
			walk(item, append(path, strconv.Itoa(i)), visit)
		}
	case map[string]any:
		for keyword, value := range node {
			switch keyword {
			case "const", "default", "enum", "examples": // data
			case "properties", "patternProperties", "dependentSchemas", "dependencies", "$defs", "definitions":
				named, _ := value.(map[string]any)
				for name, schema := range named {
					walk(schema, append(path, keyword, name), visit)
				}
			default:
				walk(value, append(path, keyword), visit)
			}
		}
		visit(node, path)
	}
}
