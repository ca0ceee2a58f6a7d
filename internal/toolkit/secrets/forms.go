package secrets

import (
	"encoding/base64"
	"net/url"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

const (
	// shortestEncoded keeps the base64 of a short secret from being found by chance in an encoded file.
	shortestEncoded = 7
	// shortestPart is the least line of a secret, or string in a JSON secret, that counts as a secret itself.
	shortestPart = 16
	// shortestPassword is the same for the password in a secret URL. A shorter one is often a common word.
	shortestPassword = 8
)

// formsOf lists the texts that give a value away, once a text's escapes have been read.
func formsOf(value string) []string {
	value = strings.TrimSpace(value)
	if len(value) < shortestHidden {
		return nil
	}
	forms := slices.Concat(spellings(value), base64Forms(value), formsOfParts(value))
	slices.Sort(forms)
	return slices.Compact(forms)
}

// spellings lists value as it is, and as programs write it without an escape that could be read back.
func spellings(value string) []string {
	var misread, latin1 []byte
	for _, b := range []byte(value) {
		misread = append(misread, string(rune(b))...)
	}
	for _, r := range value {
		if r <= unicode.MaxLatin1 {
			latin1 = append(latin1, byte(r))
		} else {
			latin1 = append(latin1, string(r)...)
		}
	}
	return []string{
		value,
		strings.ReplaceAll(value, " ", "+"),
		strings.ReplaceAll(value, "\n", "\r\n"),
		strings.ReplaceAll(value, `'`, `'\''`),  // a shell's trace
		strings.ReplaceAll(value, `'`, `'"'"'`), // Python's shlex
		strings.ReplaceAll(value, `'`, `''`),    // SQL and YAML
		strings.ReplaceAll(value, `"`, `""`),    // CSV
		string(misread),                         // many servers read a header as Latin-1
		string(latin1),                          // Python's ascii writes ä as \xe4
	}
}

func base64Forms(value string) []string {
	forms := []string{base64.StdEncoding.EncodeToString([]byte(value))}
	// Within a longer text, such as Basic auth's user:password, it may start at any of three places in a group.
	for before := range 3 {
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			// The characters at the edges also depend on what is beside it.
			if own := encoded[(before*8+5)/6 : (before+len(value))*8/6]; len(own) >= shortestEncoded {
				forms = append(forms, own)
			}
		}
	}
	return forms
}

// formsOfParts covers what a tool may take out of a value, and write alone or in another layout.
func formsOfParts(value string) (forms []string) {
	if value[0] == '{' && gjson.Valid(value) {
		return formsOfFields(gjson.Parse(value))
	}
	if address, err := url.Parse(value); err == nil {
		if password, _ := address.User.Password(); len(password) >= shortestPassword && password != address.User.Username() {
			return formsOf(password)
		}
	}
	for line := range strings.Lines(value) {
		// The first and last lines of a PEM key are the same in every such key.
		if line = strings.TrimSpace(line); len(line) >= shortestPart && !strings.HasPrefix(line, "-----") {
			forms = append(forms, spellings(line)...)
		}
	}
	return forms
}

func formsOfFields(value gjson.Result) (forms []string) {
	if field := strings.TrimSpace(value.Str); len(field) >= shortestPart {
		return formsOf(field)
	}
	if value.Type == gjson.JSON {
		for _, inner := range value.ForEach {
			forms = append(forms, formsOfFields(inner)...)
		}
	}
	return forms
}
