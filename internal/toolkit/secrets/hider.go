package secrets

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"
)

// shortest keeps the likes of "1" and "true", which are settings, from being hidden everywhere.
const shortest = 6

// Hider is for a config file's variables, any of which may be a secret. It returns a function that
// replaces each, also as a URL or JSON writes it, with [hidden].
func Hider(secrets []string) func(string) string {
	var forms []string
	for _, secret := range secrets {
		secret = strings.TrimSpace(secret)
		if len(secret) >= shortest {
			quoted, _ := json.Marshal(secret) // a string always encodes
			forms = append(forms, secret, url.QueryEscape(secret), url.PathEscape(secret), string(quoted[1:len(quoted)-1]))
		}
	}
	// Longest first, as one secret may start with another.
	slices.SortFunc(forms, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, form := range forms {
		pairs = append(pairs, form, hidden)
	}
	return strings.NewReplacer(pairs...).Replace
}
