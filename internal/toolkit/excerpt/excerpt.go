// Package excerpt shows a model parts of a text that is too long to show whole. Offsets count bytes, no
// character is split, and each excerpt ends with a line that says how to go on.
package excerpt

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxMatches = 20
	// contextBytes is how much is shown on each side of a match.
	contextBytes = 100
)

// Page returns as much of text, from offset, as fits in room bytes with its last line. It is false if nothing fits.
func Page(text string, offset, room int) (string, bool) {
	start := charStart(text, offset)
	last := fmt.Sprintf("\n[bytes %d to %d: this is the end]", start, len(text))
	if len(text)-start+len(last) <= room {
		return text[start:] + last, true
	}
	more := func(end int) string {
		return fmt.Sprintf("\n[bytes %d to %d of %d: the next offset is %d]", start, end, len(text), end)
	}
	end := charStart(text, start+room-len(more(len(text))))
	if end <= start {
		return "", false
	}
	return text[start:end] + more(end), true
}

// Find lists the first places from offset on where text has sought, in any letter case, within room
// bytes. It is false if not even one fits. Sought must not be empty.
func Find(text, sought string, offset, room int) (string, bool) {
	more := func(at int) string { return fmt.Sprintf("[more matches: find again with offset %d]", at) }
	lowered, sought := lower(text), lower(sought)
	room -= len(more(len(text))) // the longer of the two last lines
	var list strings.Builder
	for from, n := charStart(text, offset), 0; ; n++ {
		i := strings.Index(lowered[from:], sought)
		switch {
		case i < 0 && n == 0:
			none := fmt.Sprintf("[no match in bytes %d to %d: find takes plain text, not a pattern]", from, len(text))
			return none, true
		case i < 0:
			return list.String() + "[no more matches]", true
		}
		at := from + i
		from = at + len(sought)
		label := fmt.Sprintf("[offset %d] ", at)
		around := min(contextBytes, (room-len(label)-len(sought)-utf8.UTFMax)/2)
		if around < 0 {
			return "", false
		}
		line := label + text[charStart(text, at-around):charStart(text, from+around)] + "\n"
		if n == maxMatches || list.Len()+len(line) > room {
			return list.String() + more(at), true
		}
		list.WriteString(line)
	}
}

// charStart returns the start of the character at an offset, or the nearer end of text if the offset is outside it.
func charStart(text string, offset int) int {
	offset = min(max(offset, 0), len(text))
	for at := offset; at < len(text) && at >= 0 && at > offset-utf8.UTFMax; at-- {
		if utf8.RuneStart(text[at]) {
			return at
		}
	}
	return offset
}

// lower is strings.ToLower, but keeps every offset: it leaves the few letters whose lower case has another length.
func lower(text string) string {
	lowered := []byte(text)
	for i, char := range text {
		if small := unicode.ToLower(char); small != char && utf8.RuneLen(small) == utf8.RuneLen(char) {
			utf8.EncodeRune(lowered[i:], small)
		}
	}
	return string(lowered)
}
