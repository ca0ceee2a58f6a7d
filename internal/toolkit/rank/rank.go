// Package rank orders tools by how well their names and descriptions match a query. It uses BM25, and
// knows no synonyms: a tool matches only if it shares a word, or the start of a word, with the query.
package rank

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// saturation and lengthPenalty are BM25's k1 and b, at their usual values.
	saturation, lengthPenalty = 1.2, 0.75
	// nameWeight is how many words of a description one word of a name is worth.
	nameWeight = 3
	// A word of at least minPrefix bytes that starts another, as repo does repository, counts as prefixWeight of a match.
	minPrefix, prefixWeight = 4, 0.5
)

// Tools returns the tools that match the query, best first. One whose name is written out in the query
// leads, and equals keep their order.
func Tools(query string, specs []protocol.ToolSpec) []protocol.ToolSpec {
	names := newField(specs, func(spec protocol.ToolSpec) string { return spec.Name })
	descriptions := newField(specs, func(spec protocol.ToolSpec) string { return spec.Description })
	scores, counts := make([]float64, len(specs)), make([]float64, len(specs))
	for _, word := range slices.Compact(slices.Sorted(slices.Values(words(query)))) {
		var matching float64
		for i := range specs {
			counts[i] = nameWeight*names.count(i, word) + descriptions.count(i, word)
			if counts[i] > 0 {
				matching++
			}
		}
		rarity := math.Log(1 + (float64(len(specs))-matching+0.5)/(matching+0.5))
		for i, count := range counts {
			scores[i] += rarity * count / (count + saturation)
		}
	}
	var order []int
	for i, spec := range specs {
		if isNamed(query, spec.Name) {
			scores[i] = math.Inf(1)
		}
		if scores[i] > 0 {
			order = append(order, i)
		}
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(scores[b], scores[a]) })
	ranked := make([]protocol.ToolSpec, len(order))
	for place, i := range order {
		ranked[place] = specs[i]
	}
	return ranked
}

// isNamed reports whether a query spells out a tool's name. A name that is an ordinary word must be the whole query.
func isNamed(query, name string) bool {
	parts := strings.FieldsFunc(query, func(r rune) bool { return !isInWord(r) && r != '_' && r != '-' })
	if len(parts) > 1 && !strings.ContainsAny(name, "_-") {
		return false
	}
	return slices.ContainsFunc(parts, func(part string) bool { return strings.EqualFold(part, name) })
}

// field holds the words of every tool's name, or of every tool's description.
type field struct {
	words      [][]string
	meanLength float64
}

func newField(specs []protocol.ToolSpec, text func(protocol.ToolSpec) string) field {
	f := field{words: make([][]string, len(specs))}
	for i, spec := range specs {
		f.words[i] = words(text(spec))
		f.meanLength += float64(len(f.words[i])) / float64(len(specs))
	}
	return f
}

// count is how often a tool's text has the word. It counts for less in a long text.
func (f field) count(tool int, word string) (n float64) {
	for _, have := range f.words[tool] {
		switch {
		case have == word:
			n++
		case min(len(have), len(word)) >= minPrefix && (strings.HasPrefix(have, word) || strings.HasPrefix(word, have)):
			n += prefixWeight
		}
	}
	if n == 0 {
		return 0
	}
	return n / (1 - lengthPenalty + lengthPenalty*float64(len(f.words[tool]))/f.meanLength)
}
