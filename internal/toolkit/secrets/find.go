package secrets

import (
	"slices"
	"strings"
)

const (
	// shortestHidden is the least that is hidden. Less would be found in any text, and is easily guessed.
	shortestHidden = 4
	// shortestPiece is the least part of a secret that is hidden in a diagnostic.
	shortestPiece = 12
	// deepestEscape allows for a URL in JSON in JSON.
	deepestEscape = 3
)

// secret is a value that a scope was given.
type secret struct {
	scope, value string
	forms        []string
}

func (s *secret) equal(other *secret) bool { return s.scope == other.scope && s.value == other.value }

// span is a range of bytes in a text.
type span struct{ start, end int }

// A search adds to found the places where text shows form.
type search func(found []span, text, form string) []span

// find returns the places to hide, in order and apart from each other.
func (k Known) find(text string, look search) []span {
	if len(k) == 0 {
		return nil
	}
	return k.findEscaped(text, look, deepestEscape)
}

// findEscaped reads escapes instead of listing a secret's escaped forms, as no two encoders escape the same characters.
func (k Known) findEscaped(text string, look search, depth int) (found []span) {
	for _, s := range k {
		for _, form := range s.forms {
			found = look(found, text, form)
		}
	}
	if depth > 0 {
		for _, e := range []escaping{{'\\', readBackslash}, {'%', readPercent}, {'&', readEntity}, {'\n', readBase64Break}} {
			if plain, changed := e.decode(text); changed {
				found = append(found, e.locate(text, k.findEscaped(plain, look, depth-1))...)
			}
		}
	}
	slices.SortFunc(found, func(a, b span) int { return a.start - b.start })
	merged := found[:0]
	for _, s := range found {
		if last := len(merged) - 1; last >= 0 && s.start <= merged[last].end {
			merged[last].end = max(merged[last].end, s.end)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

func wholeOnly(found []span, text, form string) []span {
	for from := 0; ; {
		i := strings.Index(text[from:], form)
		if i < 0 {
			return found
		}
		found = append(found, span{from + i, from + i + len(form)})
		from += i + len(form)
	}
}

// searchFor returns the search for a diagnostic.
func searchFor(text string) search {
	const shortestCut, longestSearched = 2000, 256 << 10
	switch {
	case len(text) > longestSearched: // nothing has shortened it, and pieces take long to find
		return wholeOnly
	case len(text) < shortestCut:
		return pieces
	}
	return func(found []span, text, form string) []span { return cutEnds(pieces(found, text, form), text, form) }
}

// pieces finds form, and any shortestPiece bytes of it. Those always hold one of the blocks that it looks for.
func pieces(found []span, text, form string) []span {
	const block = shortestPiece / 2
	if len(form) <= shortestPiece {
		return wholeOnly(found, text, form)
	}
	for at := 0; at+block <= len(form); at += block {
		for from := 0; ; {
			i := strings.Index(text[from:], form[at:at+block])
			if i < 0 {
				break
			}
			i += from
			before, after := 0, block
			for before < min(i, at) && text[i-before-1] == form[at-before-1] {
				before++
			}
			for i+after < len(text) && at+after < len(form) && text[i+after] == form[at+after] {
				after++
			}
			from = i + 1
			if before+after >= shortestPiece {
				found, from = append(found, span{i - before, i + after}), i+after
			}
		}
	}
	return found
}

// cutEnds finds a shorter piece where a long text may have been cut: form's start at the end of a line, or its end at the start of one.
func cutEnds(found []span, text, form string) []span {
	start := 0
	for line := range strings.SplitSeq(text, "\n") {
		for size := shortestHidden; size < min(shortestPiece, len(form)); size++ {
			if strings.HasPrefix(line, form[len(form)-size:]) {
				found = append(found, span{start, start + size})
			}
			if end := start + len(line); strings.HasSuffix(line, form[:size]) {
				found = append(found, span{end - size, end})
			}
		}
		start += len(line) + 1
	}
	return found
}
