package resultdiff

import (
	"maps"
	"math"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Tally sums up comparisons by tool. The zero Tally is ready.
type Tally struct{ tools map[string]*samples }

type samples struct {
	compared, changed int
	before, after     []float32
}

// Summary is how one tool fared.
type Summary struct {
	Tool              string
	Compared, Changed int
	Before, After     Latency
}

// Latency is the time on a worker of the calls that reached the tool. Cache hits would flatter it.
type Latency struct {
	Calls        int
	P50MS, P95MS float64
}

// Add counts one comparison.
func (t *Tally) Add(before, after protocol.Result, changed bool) {
	if t.tools == nil {
		t.tools = map[string]*samples{}
	}
	s := t.tools[before.Name]
	if s == nil {
		s = &samples{}
		t.tools[before.Name] = s
	}
	if s.compared++; changed {
		s.changed++
	}
	if before.Attempts > 0 {
		s.before = append(s.before, float32(before.RanMS))
	}
	if after.Attempts > 0 {
		s.after = append(s.after, float32(after.RanMS))
	}
}

// Summaries returns one Summary for each tool, by name.
func (t *Tally) Summaries() (all []Summary) {
	for _, name := range slices.Sorted(maps.Keys(t.tools)) {
		s := t.tools[name]
		all = append(all, Summary{Tool: name, Compared: s.compared, Changed: s.changed, Before: latency(s.before), After: latency(s.after)})
	}
	return all
}

func latency(ms []float32) Latency {
	if len(ms) == 0 {
		return Latency{}
	}
	slices.Sort(ms)
	rank := func(share float64) float64 { return float64(ms[int(math.Ceil(share*float64(len(ms))))-1]) }
	return Latency{Calls: len(ms), P50MS: rank(0.5), P95MS: rank(0.95)}
}
