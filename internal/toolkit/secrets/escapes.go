package secrets

import (
	"encoding/hex"
	"html"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"
)

// escaping is a way in which a text may be written so that a plain search misses a secret.
type escaping struct {
	// first is the byte that starts each escape.
	first byte
	// read returns what the escape at text[i] stands for, and its size, which is 0 if there is none.
	read func(text string, i int) (plain string, size int)
}

// next finds the first escape from a place on. Without one, at is the text's length and size is 0.
func (e escaping) next(text string, from int) (at int, plain string, size int) {
	for ; ; from++ {
		i := strings.IndexByte(text[from:], e.first)
		if i < 0 {
			return len(text), "", 0
		}
		from += i
		if plain, size = e.read(text, from); size > 0 {
			return from, plain, size
		}
	}
}

// decode returns text with each escape read, unless it has none.
func (e escaping) decode(text string) (_ string, changed bool) {
	at, plain, size := e.next(text, 0)
	if size == 0 {
		return "", false
	}
	var out strings.Builder
	out.Grow(len(text))
	done := 0
	for ; size > 0; at, plain, size = e.next(text, done) {
		out.WriteString(text[done:at])
		out.WriteString(plain)
		done = at + size
	}
	out.WriteString(text[done:])
	return out.String(), true
}

// locate turns ordered spans of the decoded text into spans of text itself.
func (e escaping) locate(text string, found []span) []span {
	at, plain, size := e.next(text, 0)
	longer := 0 // by how much text is longer than the decoded text, before at
	// source returns what the decoded text's byte i came from.
	source := func(i int) span {
		for size > 0 && i+longer >= at+len(plain) {
			longer += size - len(plain)
			at, plain, size = e.next(text, at+size)
		}
		if i+longer >= at {
			return span{at, at + size}
		}
		return span{i + longer, i + longer + 1}
	}
	for i, s := range found {
		found[i] = span{source(s.start).start, source(s.end - 1).end}
	}
	return found
}

// readBackslash reads the escapes of JSON, and of Go's, Python's and a shell's quoted strings.
func readBackslash(text string, i int) (plain string, size int) {
	const written, meant = `"'\/bfnrt`, "\"'\\/\b\f\n\r\t"
	rest := text[i+1:]
	if rest == "" {
		return "", 0
	}
	if n := strings.IndexByte(written, rest[0]); n >= 0 {
		return meant[n : n+1], 2
	}
	if b := readHex(rest, "x", 1); b != nil {
		return string(b), 4
	}
	if len(rest) >= 3 && '0' <= rest[0] && rest[0] <= '3' {
		if b, err := strconv.ParseUint(rest[:3], 8, 8); err == nil {
			return string([]byte{byte(b)}), 4
		}
	}
	b := readHex(rest, "u", 2)
	if b == nil {
		return "", 0
	}
	r := rune(b[0])<<8 | rune(b[1])
	if low := readHex(rest[5:], `\u`, 2); low != nil {
		if pair := utf16.DecodeRune(r, rune(low[0])<<8|rune(low[1])); pair != unicode.ReplacementChar {
			return string(pair), 12
		}
	}
	return string(r), 6
}

func readPercent(text string, i int) (plain string, size int) {
	if b := readHex(text[i:], "%", 1); b != nil {
		return string(b), 3
	}
	return "", 0
}

// readEntity reads the escapes of HTML and XML, such as &amp; and &#39;.
func readEntity(text string, i int) (plain string, size int) {
	const longest = len("&#x0010FFFF;")
	size = strings.IndexByte(text[i:min(i+longest, len(text))], ';') + 1
	plain = html.UnescapeString(text[i : i+size])
	if utf8.RuneCountInString(plain) != 1 {
		return "", 0
	}
	return plain, size
}

// readHex returns the count bytes that text spells in hexadecimal after prefix, or nil.
func readHex(text, prefix string, count int) []byte {
	digits, ok := strings.CutPrefix(text, prefix)
	if !ok || len(digits) < 2*count {
		return nil
	}
	b, err := hex.DecodeString(digits[:2*count])
	if err != nil {
		return nil
	}
	return b
}

// readBase64Break drops a line break that an encoder has put within base64, which most do after 60 to 76 characters.
func readBase64Break(text string, i int) (plain string, size int) {
	const shortestLine = 60
	if i < shortestLine {
		return "", 0
	}
	for _, c := range []byte(text[i-shortestLine : i]) {
		if isLetter := 'a' <= c|0x20 && c|0x20 <= 'z'; !isLetter && (c < '0' || c > '9') && c != '+' && c != '/' {
			return "", 0
		}
	}
	return "", 1
}
