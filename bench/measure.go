package main

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
)

// measure is one figure, taken once a round.
type measure struct {
	name, unit string
	take       func() float64
	samples    []float64
}

func newMeasure(name, unit string, take func() float64) *measure {
	return &measure{name: name, unit: unit, take: take}
}

// interleave takes each measure once a round, starting one later each time, so that a machine
// whose speed drifts treats them alike.
func (b *bench) interleave(measures ...*measure) {
	for round := range b.rounds {
		for i := range measures {
			m := measures[(round+i)%len(measures)]
			m.samples = append(m.samples, m.take())
		}
	}
}

func median(samples []float64) float64 {
	sorted := slices.Sorted(slices.Values(samples))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func seconds(work func()) float64 {
	start := time.Now()
	work()
	return time.Since(start).Seconds()
}

func perSecond(name string, count int, work func()) *measure {
	return newMeasure(name, "calls/s", func() float64 { return float64(count) / seconds(work) })
}

// target bounds a measure's ratio to another or, if of is nil, the measure itself.
type target struct {
	of              *measure
	atLeast, atMost float64
}

type row struct {
	*measure
	median float64
}

// report prints a measure. A ratio is the median of each round's own ratio.
func (b *bench) report(m *measure, targets ...target) {
	b.rows = append(b.rows, row{m, median(m.samples)})
	var ratios, verdicts []string
	for _, t := range targets {
		value := median(m.samples)
		if t.of != nil {
			each := slices.Clone(m.samples)
			for round := range each {
				each[round] /= t.of.samples[round]
			}
			value = median(each)
			ratios = append(ratios, fmt.Sprintf("%.2f × %s", value, t.of.name))
		}
		if verdict := t.verdict(value); verdict != "" {
			verdicts = append(verdicts, verdict)
		}
	}
	fmt.Printf("| %s | %s %s | %s to %s | %s | %s |\n",
		m.name, figure(median(m.samples)), m.unit, figure(slices.Min(m.samples)), figure(slices.Max(m.samples)),
		strings.Join(ratios, "; "), strings.Join(verdicts, "; "))
}

func (t target) verdict(value float64) string {
	met := map[bool]string{true: "met", false: "MISSED"}
	switch {
	case t.atLeast > 0:
		return fmt.Sprintf("≥ %g %s", t.atLeast, met[value >= t.atLeast])
	case t.atMost > 0:
		return fmt.Sprintf("≤ %g %s", t.atMost, met[value <= t.atMost])
	}
	return ""
}

func figure(value float64) string {
	if value >= 100 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	return strconv.FormatFloat(value, 'g', 3, 64)
}
