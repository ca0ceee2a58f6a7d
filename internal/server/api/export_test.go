package api

import "time"

// Patterns returns the pattern of every route.
func Patterns(g *Gateway) (patterns []string) {
	for _, route := range g.routes() {
		patterns = append(patterns, route.pattern)
	}
	return patterns
}

// ExpiredLinkPass returns a pass that is signed as it should be.
func ExpiredLinkPass(token string) string { return pass{linkPass.use, -time.Second}.issue(token) }
