package args

import (
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const matchTimeout = time.Second

// compilePattern prefers Go's linear-time engine. Schemas made in JavaScript also use lookarounds,
// for an email address say, and only a backtracking engine has those.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	linear, err := regexp.Compile(pattern)
	if err == nil {
		return linear, nil
	}
	full, fullErr := regexp2.Compile(pattern, regexp2.ECMAScript)
	if fullErr != nil {
		return nil, err
	}
	full.MatchTimeout = matchTimeout
	return backtracking{full}, nil
}

type backtracking struct{ *regexp2.Regexp }

// MatchString counts a match that takes too long as none.
func (b backtracking) MatchString(text string) bool {
	matched, err := b.Regexp.MatchString(text)
	return matched && err == nil
}
