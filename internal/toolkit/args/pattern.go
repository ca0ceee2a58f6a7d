package args

import (
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/santhosh-tekuri/jsonschema/v6"
)

const matchTimeout = time.Second

// What ECMA-262 means by \s and \S, as the insides of a class in Go's syntax.
const (
	space    = `\t-\r \xA0\x{1680}\x{2000}-\x{200A}\x{2028}\x{2029}\x{202F}\x{205F}\x{3000}\x{FEFF}-\x{FEFF}`
	notSpace = `\x00-\x08\x0E-\x1F!-\x9F\xA1-\x{167F}\x{1681}-\x{1FFF}\x{200B}-\x{2027}\x{202A}-\x{202E}` +
		`\x{2030}-\x{205E}\x{2060}-\x{2FFF}\x{3001}-\x{FEFE}\x{FF00}-\x{10FFFF}`
)

var (
	// token finds what stands outside a class: a quotation, an escape, a whole class or a dot.
	token  = regexp.MustCompile(`(?s)\\Q.*?(?:\\E|$)|\\.|\[(?:\[:\^?[a-z]+:\]|\\.|[^\]])*\]|\.`)
	escape = regexp.MustCompile(`(?s)\\.`)
	// dotAll is Go's flag that lets a dot match a line break.
	dotAll = regexp.MustCompile(`\(\?[imU]*s`)
	// propertyName is the long way to write \p{Greek} or \p{L}, which Go does not know.
	propertyName = regexp.MustCompile(`(\\[pP]\{)(?:Script|sc|General_Category|gc)=`)
)

// pattern matches as ECMA-262 says, which JSON Schema requires, and prints as it was written.
type pattern struct {
	source  string
	matches func(string) bool
}

func (p *pattern) String() string               { return p.source }
func (p *pattern) MatchString(text string) bool { return p.matches(text) }

// compilePattern prefers Go's linear-time engine. Schemas made in JavaScript also use lookarounds,
// for an email address say, and only a backtracking engine has those. There, a match that takes too
// long counts as none.
func compilePattern(source string) (jsonschema.Regexp, error) {
	linear, err := regexp.Compile(inGoSyntax(source))
	if err == nil {
		return &pattern{source, linear.MatchString}, nil
	}
	// Unicode mode knows \p{L} and \u{1F600}, but refuses needless escapes.
	for _, mode := range []regexp2.RegexOptions{regexp2.ECMAScript | regexp2.Unicode, regexp2.ECMAScript} {
		if full, err := regexp2.Compile(source, mode); err == nil {
			full.MatchTimeout = matchTimeout
			return &pattern{source, func(text string) bool {
				matched, err := full.MatchString(text)
				return matched && err == nil
			}}, nil
		}
	}
	return nil, err
}

// inGoSyntax spells out the parts of a pattern that Go would accept, but with another meaning.
func inGoSyntax(source string) string {
	inClass := func(escaped string) string {
		switch escaped {
		case `\s`:
			return space
		case `\S`:
			return notSpace
		}
		return escaped
	}
	keepDots := dotAll.MatchString(source)
	return token.ReplaceAllStringFunc(propertyName.ReplaceAllString(source, "$1"), func(part string) string {
		switch {
		case part == `\s`, part == `\S`:
			return "[" + inClass(part) + "]"
		case part == "." && !keepDots:
			return `[^\n\r\x{2028}\x{2029}]`
		case part == "[^]":
			return `[\x00-\x{10FFFF}]`
		case part == "[]":
			return `[^\x00-\x{10FFFF}]`
		case strings.HasPrefix(part, "["):
			return escape.ReplaceAllStringFunc(part, inClass)
		}
		return part
	})
}
