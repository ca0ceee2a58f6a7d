package api

import (
	"maps"
	"slices"
)

// Patterns returns the pattern of every route.
func Patterns() []string { return slices.Collect(maps.Keys(routes())) }
