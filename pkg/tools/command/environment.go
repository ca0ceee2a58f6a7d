package command

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// environment holds a tool's own variables.
type environment map[string]placeholder.Template

func parseEnvironment(parser placeholder.Parser, variables map[string]string) (environment, error) {
	env := environment{}
	for name, value := range variables {
		if name == "" || strings.ContainsAny(name, "=\x00") {
			return nil, fmt.Errorf("%.80q cannot be the name of an environment variable", name)
		}
		var err error
		if env[name], err = parser.Parse(value); err != nil {
			return nil, err
		}
	}
	return env, nil
}

func (env environment) expand(values placeholder.Values) ([]string, error) {
	var entries []string
	for name, template := range env {
		value, present, err := fill(template, values)
		if err != nil {
			return nil, err
		}
		if present {
			entries = append(entries, name+"="+value)
		}
	}
	return entries, nil
}

func callVariables(call protocol.Call, attempt int) []string {
	entries := []string{
		"TOOLPOOL_IDEMPOTENCY_KEY=" + call.IdempotencyKey(),
		"TOOLPOOL_ATTEMPT=" + strconv.Itoa(attempt),
		"TOOLPOOL_SCOPE=" + call.Scope,
	}
	// Sorted, so that the same key wins on every try when two map to one variable.
	for _, key := range slices.Sorted(maps.Keys(call.Meta)) {
		entries = append(entries, "TOOLPOOL_META_"+strings.Map(variableRune, key)+"="+call.Meta[key])
	}
	return entries
}

func variableRune(r rune) rune {
	if unicode.IsLetter(r) || unicode.IsDigit(r) {
		return unicode.ToUpper(r)
	}
	return '_'
}
