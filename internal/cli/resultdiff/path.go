package resultdiff

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Path is a place in a JSON value, with all that lies under it.
type Path struct{ steps []step }

type step struct {
	name  string
	index bool
	// any matches one step, and deep any number of them.
	any, deep bool
}

var (
	stepPattern = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(\d+|\*|)\]|\.?\[("(?:[^"\\]|\\.)*")\])`)
	plainName   = regexp.MustCompile(`^[\pL\pN_-]+$`)
)

// UnmarshalText reads a path as diffs show one, such as $.items[0].at or $["a.b"]. The $ is
// optional. * is any one name or index, and ** any depth.
func (p *Path) UnmarshalText(text []byte) error {
	mistake := fmt.Errorf("%.80q is not a path: write one like took_ms, items[*].updated or **.timestamp", text)
	rest := string(text)
	if strings.HasPrefix(rest, "$.") || strings.HasPrefix(rest, "$[") {
		rest = rest[1:]
	}
	if rest == "$" || strings.HasPrefix(rest, "/") {
		return mistake
	}
	if !strings.HasPrefix(rest, ".") {
		rest = "." + rest
	}
	for p.steps = nil; rest != ""; {
		parts := stepPattern.FindStringSubmatch(rest)
		if parts == nil {
			return mistake
		}
		name := parts[1] + parts[2]
		next := step{name: name, any: name == "*" || name == "", deep: name == "**"}
		if parts[3] != "" {
			name, err := strconv.Unquote(parts[3])
			if err != nil {
				return mistake
			}
			next = step{name: name}
		}
		p.steps, rest = append(p.steps, next), rest[len(parts[0]):]
	}
	return nil
}

// matches is the usual glob match, which on a mismatch lets the last ** take one more step.
func (p Path) matches(at []step) bool {
	i, deep, taken := 0, -1, 0
	for j := 0; j < len(at); {
		switch {
		case i < len(p.steps) && p.steps[i].deep:
			i, deep, taken = i+1, i, j
		case i < len(p.steps) && (p.steps[i].any || p.steps[i].name == at[j].name):
			i, j = i+1, j+1
		case deep >= 0:
			taken++
			i, j = deep+1, taken
		default:
			return false
		}
	}
	return i == len(p.steps)
}

func format(at []step) string {
	var text strings.Builder
	text.WriteString("$")
	for _, s := range at {
		switch {
		case s.index:
			text.WriteString("[" + s.name + "]")
		case plainName.MatchString(s.name):
			text.WriteString("." + s.name)
		default:
			text.WriteString("[" + strconv.Quote(s.name) + "]")
		}
	}
	return text.String()
}
