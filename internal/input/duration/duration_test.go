package duration_test

import (
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/input/duration"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]time.Duration{
		"0": 0, "500ms": 500 * time.Millisecond, "30s": 30 * time.Second, " 1h 30 m ": 90 * time.Minute,
		"7d": 168 * time.Hour, "1.5d": 36 * time.Hour, "2w": 336 * time.Hour,
	} {
		var v duration.Value
		if err := v.UnmarshalText([]byte(text)); err != nil || time.Duration(v) != want {
			t.Errorf("%q gave %v, %v; want %v", text, v, err, want)
		}
		if again, err := duration.Parse(v.String()); err != nil || again != want {
			t.Errorf("%q was written as %q, which gave %v, %v", text, v, again, err)
		}
	}
}

func TestParseRefuses(t *testing.T) {
	for _, text := range []string{"", "30", "-1s", "1M", "1 30m", "1,5h", "soon", "99999999999d"} {
		if d, err := duration.Parse(text); err == nil || !strings.Contains(err.Error(), "such as") {
			t.Errorf("%q gave %v, %v; want an error with examples", text, d, err)
		}
	}
}
