package rank

import (
	"strings"
	"unicode"
)

// words splits a text or a name into stems in lower case. A word such as GitHub gives its parts and itself.
func words(text string) (all []string) {
	for word := range strings.FieldsFuncSeq(text, func(r rune) bool { return !isInWord(r) }) {
		parts := split(word)
		if len(parts) > 1 {
			parts = append(parts, word)
		}
		for _, part := range parts {
			if part = strings.ToLower(part); !isGrammar(part) {
				all = append(all, stem(part))
			}
		}
	}
	return all
}

func isInWord(r rune) bool { return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r) }

// split parts a word where its case changes, as in getHTTPStatus, and around each character of a script that has no spaces.
func split(word string) (parts []string) {
	chars, start := []rune(word), 0
	for i := 1; i < len(chars); i++ {
		endsCapitals := i+2 < len(chars) && unicode.IsLower(chars[i+1]) // but not in URLs
		startsWord := unicode.IsUpper(chars[i]) && (!unicode.IsUpper(chars[i-1]) || endsCapitals)
		if startsWord || isUnspaced(chars[i]) || isUnspaced(chars[i-1]) {
			parts, start = append(parts, string(chars[start:i])), i
		}
	}
	return append(parts, string(chars[start:]))
}

func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// isGrammar is true of English words that say nothing of a topic. Descriptions seldom have some of them,
// so they would pass for rare and telling words.
func isGrammar(word string) bool {
	switch word {
	case "a", "an", "the", "this", "that", "these", "those", "i", "me", "my", "we", "our", "you", "your", "it", "its", "s", "they", "their",
		"is", "are", "was", "were", "be", "been", "do", "does", "has", "have", "can", "will", "and", "or", "if", "as", "so",
		"of", "to", "in", "into", "on", "at", "by", "for", "from", "with", "about", "what", "which", "who", "how", "when", "where":
		return true
	}
	return false
}

// stem takes off English inflections, so that create, creates, created and creating are one word.
func stem(word string) string {
	if !strings.HasSuffix(word, "ss") && !strings.HasSuffix(word, "us") {
		word = withoutEnding(word, "s", 2)
	}
	bare := withoutEnding(word, "ing", 3)
	if bare == word {
		bare = withoutEnding(word, "ed", 3)
	}
	bare = withoutEnding(bare, "e", 3)
	switch last := len(bare) - 1; {
	case last < 3:
	case bare[last] == 'y': // query, queries
		return bare[:last] + "i"
	case bare[last] == bare[last-1] && 'a' <= bare[last] && bare[last] <= 'z': // run, running
		return bare[:last]
	}
	return bare
}

// withoutEnding removes an ending, if that leaves enough bytes.
func withoutEnding(word, ending string, enough int) string {
	if rest, found := strings.CutSuffix(word, ending); found && len(rest) >= enough {
		return rest
	}
	return word
}
