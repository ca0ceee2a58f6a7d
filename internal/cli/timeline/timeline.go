// Package timeline draws a run's calls as bars on one time axis, so that fan-out and stragglers show.
package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
)

const (
	columns    = 40
	labelWidth = 48
	// A long run is drawn as its first calls, and the slowest of the rest.
	firstBars, slowestBars = 50, 10
)

// Bar is one call, which waits from Queued, and runs from Started until Ended.
type Bar struct {
	Label, Note string
	// Turn groups the calls that were made together.
	Turn                   int
	Queued, Started, Ended time.Time
}

func (b Bar) took() time.Duration { return b.Ended.Sub(b.Queued) }

// Timeline collects any number of bars in bounded memory. The zero Timeline is ready.
type Timeline struct {
	first, slowest []Bar
	count          int
	start, end     time.Time
}

// Cover widens the axis to include a time.
func (t *Timeline) Cover(at time.Time) {
	if t.start.IsZero() || at.Before(t.start) {
		t.start = at
	}
	if at.After(t.end) {
		t.end = at
	}
}

// Add appends a bar.
func (t *Timeline) Add(b Bar) {
	t.Cover(b.Queued)
	t.Cover(b.Ended)
	t.count++
	if t.count <= firstBars {
		t.first = append(t.first, b)
		return
	}
	t.slowest = append(t.slowest, b)
	if len(t.slowest) > slowestBars {
		quickest := slices.MinFunc(t.slowest, func(a, b Bar) int { return cmp.Compare(a.took(), b.took()) })
		i := slices.Index(t.slowest, quickest)
		t.slowest = slices.Delete(t.slowest, i, i+1)
	}
}

// Lines draws the timeline, which is empty if there are no bars.
func (t *Timeline) Lines() []string {
	bars := slices.Concat(t.first, t.slowest)
	if len(bars) == 0 {
		return nil
	}
	labels := make(terminal.Columns, 1)
	for i := range bars {
		bars[i].Label = terminal.Line(bars[i].Label, labelWidth)
		labels.Fit(bars[i].Label)
	}
	lines := []string{fmt.Sprintf("%s 0%*s", labels.Pad(" ", ""), columns-1, terminal.Elapsed(t.end.Sub(t.start)))}
	for i, b := range bars {
		if left := t.count - len(bars); left > 0 && i == firstBars {
			lines = append(lines, fmt.Sprintf("... the %d slowest of %s:", slowestBars, terminal.Count(left+slowestBars, "later call")))
		}
		line := fmt.Sprintf("%s|%s| %7s  %s", labels.Pad(" ", b.Label), t.draw(b), terminal.Elapsed(b.took()), b.Note)
		if t.straggles(b, bars) {
			line += "  <- straggler"
		}
		lines = append(lines, line)
	}
	return append(lines, labels.Pad(" ", "")+" ░ waiting  █ running")
}

func (t *Timeline) draw(b Bar) string {
	column := func(at time.Time) int {
		return int(columns * float64(at.Sub(t.start)) / float64(max(t.end.Sub(t.start), 1)))
	}
	// However short a call is, its last column shows.
	from := min(column(b.Queued), columns-1)
	to := max(column(b.Ended), from+1)
	running := to
	if b.Started.Before(b.Ended) {
		running = min(max(column(b.Started), from), to-1)
	}
	return strings.Repeat(" ", from) + strings.Repeat("░", running-from) + strings.Repeat("█", to-running) + strings.Repeat(" ", columns-to)
}

// straggles reports whether b held up its turn: it took over twice the usual time there, over half
// of the longest, and a tenth of the whole.
func (t *Timeline) straggles(b Bar, bars []Bar) bool {
	var turn []time.Duration
	for _, other := range bars {
		if other.Turn == b.Turn {
			turn = append(turn, other.took())
		}
	}
	slices.Sort(turn)
	return b.took() > 2*turn[(len(turn)-1)/2] && b.took() > turn[len(turn)-1]/2 && b.took() >= t.end.Sub(t.start)/10
}
