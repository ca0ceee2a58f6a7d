// Package terminal writes a command's output: results to stdout, and notes and live progress to
// stderr. Text from a model or a tool never reaches a terminal as anything but text.
package terminal

import (
	"fmt"
	"strings"
	"time"
	"unicode"

	"github.com/dustin/go-humanize"
	"github.com/mattn/go-runewidth"

	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
)

// Safe spells out, as \u001b and so on, the characters that would steer a terminal or reorder its
// text. Line ends and tabs stay, and compact JSON keeps its meaning.
func Safe(text string) string {
	var safe strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if r != '\n' && r != '\t' && (unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r)) {
			fmt.Fprintf(&safe, `\u%04x`, r)
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Line returns the start of text as one safe line of at most width columns.
func Line(text string, width int) string {
	const bytesPerColumn = 16 // spares reading all of a large result
	text = shorten.Bytes(text, width*bytesPerColumn, "…")
	return runewidth.Truncate(Safe(strings.Join(strings.Fields(text), " ")), width, "…")
}

// Count returns "1 call" or "2,000 calls".
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return humanize.Comma(int64(n)) + " " + noun
}

// Elapsed returns a measured time to the precision that a reader wants: 0.4ms, 35ms, 1.2s, 3m5s, 2d3h.
func Elapsed(d time.Duration) string {
	switch {
	case d < 10*time.Millisecond:
		return fmt.Sprintf("%.1fms", max(d, 0).Seconds()*1000)
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return fmt.Sprintf("%.1fs", d.Seconds())
	case d < time.Hour:
		d = d.Round(time.Second)
	case d < 24*time.Hour:
		d = d.Round(time.Minute)
	default:
		d = d.Round(time.Hour)
	}
	return duration.Value(d).String()
}

// Milliseconds is Elapsed for the fields that end in MS.
func Milliseconds(ms float64) string { return Elapsed(time.Duration(ms * float64(time.Millisecond))) }
