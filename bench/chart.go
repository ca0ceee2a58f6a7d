package main

import (
	"fmt"
	"html"
	"slices"
	"strings"
)

// drawChart draws the latency and throughput rows as bars, each with a line for its range.
func drawChart(rows []row) []byte {
	const left, width, step = 190, 420, 24
	var body strings.Builder
	y := 0
	for _, panel := range []struct{ title, unit string }{
		{"One call's round trip, p50 (shorter is better)", "µs"},
		{"Throughput (longer is better)", "calls/s"},
	} {
		shown := slices.DeleteFunc(slices.Clone(rows), func(r row) bool {
			return r.unit != panel.unit || r.name != "bare" && r.name != "asynq" && !strings.HasPrefix(r.name, "toolpool")
		})
		var top float64
		for _, r := range shown {
			top = max(top, slices.Max(r.samples))
		}
		y += step + 8
		fmt.Fprintf(&body, "<text x='12' y='%d' font-weight='bold'>%s</text>\n", y, html.EscapeString(panel.title))
		for _, r := range shown {
			y += step
			x := func(value float64) int { return left + int(value/top*width) }
			colour := map[bool]string{true: "#2f6fde", false: "#9aa3af"}[strings.HasPrefix(r.name, "toolpool")]
			fmt.Fprintf(&body, "<text x='%d' y='%d' text-anchor='end'>%s</text>", left-8, y, r.name)
			fmt.Fprintf(&body, "<rect x='%d' y='%d' width='%d' height='16' fill='%s'/>", left, y-13, x(r.median)-left, colour)
			fmt.Fprintf(&body, "<path d='M%d %d H%d' stroke='#111'/>", x(slices.Min(r.samples)), y-5, x(slices.Max(r.samples)))
			fmt.Fprintf(&body, "<text x='%d' y='%d'>%s %s</text>\n", x(slices.Max(r.samples))+6, y, figure(r.median), r.unit)
		}
	}
	return fmt.Appendf(nil, "<svg xmlns='http://www.w3.org/2000/svg' width='720' height='%d' font-family='sans-serif' font-size='13'>\n"+
		"<rect width='100%%' height='100%%' fill='#fff'/>\n%s</svg>\n", y+step, &body)
}
