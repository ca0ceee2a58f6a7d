// Package duration reads lengths of time as people type them: 30s, 1h30m, 7d.
package duration

import (
	"fmt"
	"strings"
	"time"

	"github.com/xhit/go-str2duration/v2"
)

// Parse reads a duration that is not negative. The units are those of time.ParseDuration, and
// d (24 hours) and w (7 days). Only 0 needs no unit. Capitals are refused, as 1M may mean a month.
func Parse(text string) (time.Duration, error) {
	d, err := str2duration.ParseDuration(joinUnits(text))
	if err != nil || d < 0 {
		return 0, fmt.Errorf("%.40q is not a duration: write a number and a unit, such as 500ms, 30s, 5m, 12h or 7d", text)
	}
	return d, nil
}

// joinUnits drops the spaces in "1h 30 m", but keeps the one in "1 30m", which is a mistake.
func joinUnits(text string) string {
	var joined strings.Builder
	afterNumber := false
	for word := range strings.FieldsSeq(text) {
		if afterNumber && inNumber(word[0]) {
			joined.WriteByte(' ')
		}
		joined.WriteString(word)
		afterNumber = inNumber(word[len(word)-1])
	}
	return joined.String()
}

func inNumber(c byte) bool { return c == '.' || '0' <= c && c <= '9' }

// Value is a duration that a flag parser can fill in.
type Value time.Duration

// UnmarshalText sets v as Parse does.
func (v *Value) UnmarshalText(text []byte) error {
	d, err := Parse(string(text))
	if err == nil {
		*v = Value(d)
	}
	return err
}

// String returns v in a form that Parse reads, such as 1w or 1m30s.
func (v Value) String() string { return str2duration.String(time.Duration(v)) }
