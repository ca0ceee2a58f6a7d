package resultdiff

import (
	"cmp"
	"math"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Tally sums up comparisons, by the name of the tool.
type Tally map[string]*Summary

// Summary is how one tool's replayed calls compare with the recorded ones.
type Summary struct {
	Compared, Changed int
	Before, After     Latency
}

// Add counts one comparison.
func (t Tally) Add(before, after protocol.Result, changed bool) {
	s := cmp.Or(t[before.Name], &Summary{})
	t[before.Name] = s
	s.Compared++
	if changed {
		s.Changed++
	}
	s.Before.add(before)
	s.After.add(after)
}

// Latency is the milliseconds that each call ran. It leaves out cache hits, which would make a tool look fast.
type Latency []float32

func (l *Latency) add(r protocol.Result) {
	if r.Attempts > 0 {
		*l = append(*l, float32(r.RanMS))
	}
}

// Quantile returns the time within which a share of the calls ran. It sorts l, which must not be empty.
func (l Latency) Quantile(share float64) float64 {
	slices.Sort(l)
	return float64(l[int(math.Ceil(share*float64(len(l))))-1])
}
