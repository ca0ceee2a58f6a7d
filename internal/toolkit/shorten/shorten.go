// Package shorten cuts text to a limit, never in the middle of a character.
package shorten

import "unicode/utf8"

// Bytes returns text if it has at most limit bytes. Otherwise it returns the start that fits, and then mark.
func Bytes(text string, limit int, mark string) string {
	if len(text) <= limit {
		return text
	}
	end := limit
	for end > max(limit-utf8.UTFMax+1, 0) && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + mark
}

// Chars is Bytes for a limit in characters.
func Chars(text string, limit int, mark string) string {
	for i := range text {
		if limit == 0 {
			return text[:i] + mark
		}
		limit--
	}
	return text
}

// Middle keeps both ends of a text that has more than limit characters, since a traceback ends with its cause.
func Middle(text string, limit int) string {
	chars := []rune(text)
	if len(chars) <= limit {
		return text
	}
	return string(chars[:limit/2]) + "…" + string(chars[len(chars)-limit/2:])
}
