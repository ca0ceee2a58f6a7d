package secrets

import (
	"bytes"
	"encoding/json"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const hidden = "[hidden]"

// Known is a set of secrets to hide. While it is empty, its methods return at once.
type Known []*secret

// Output hides each whole secret in a text. A JSON object, array or string stays valid.
func (k Known) Output(text string) string { return replace(text, k.find(text, wholeOnly), false) }

// Diagnostic is Output for an error, a log line or progress. Those are shortened and split on their way,
// so it hides pieces of a secret too. In a result that would take out such words as the host of a secret URL.
func (k Known) Diagnostic(text string) string {
	return replace(text, k.find(text, searchFor(text)), false)
}

// JSON hides each whole secret in a value, which stays valid. A number that holds one becomes a string.
func (k Known) JSON(value json.RawMessage) json.RawMessage {
	if len(k) == 0 {
		return value
	}
	text := string(value)
	if found := k.find(text, wholeOnly); len(found) > 0 {
		return json.RawMessage(replace(text, found, true))
	}
	return value
}

// Result hides secrets in all that a tool can put in a result.
func (k Known) Result(r protocol.Result) protocol.Result {
	if len(k) == 0 {
		return r
	}
	r.Content, r.Value, r.Artifact = k.Output(r.Content), k.JSON(r.Value), k.JSON(r.Artifact)
	r.Parts = slices.Clone(r.Parts) // they may be the tool's own
	for i, part := range r.Parts {
		r.Parts[i] = protocol.Part{MediaType: k.Output(part.MediaType), Name: k.Output(part.Name), Data: k.file(part.Data)}
	}
	return r
}

// file keeps the length of binary data, whose format may count on offsets.
func (k Known) file(data []byte) []byte {
	text := string(data)
	found := k.find(text, wholeOnly)
	if len(found) == 0 {
		return data
	}
	if utf8.Valid(data) && bytes.IndexByte(data, 0) < 0 {
		return []byte(replace(text, found, false))
	}
	data = bytes.Clone(data)
	for _, s := range found {
		copy(data[s.start:], strings.Repeat("*", s.end-s.start))
	}
	return data
}

// Error hides secrets in an error's texts. It keeps the kind and the cause.
func (k Known) Error(err error) error {
	if len(k) == 0 || err == nil {
		return err
	}
	e := protocol.Classify(err)
	e.Message, e.Detail = k.Diagnostic(e.Message), k.Diagnostic(e.Detail)
	return e
}

// replace puts the mark in place of each span. Only with isJSON does a lone number count as JSON.
func replace(text string, found []span, isJSON bool) string {
	if len(found) == 0 {
		return text
	}
	if (isJSON || strings.IndexAny(strings.TrimSpace(text), `{["`) == 0) && json.Valid([]byte(text)) {
		return replaceInJSON(text, found)
	}
	var out strings.Builder
	done := 0
	for _, s := range found {
		out.WriteString(text[done:s.start] + hidden)
		done = s.end
	}
	return out.String() + text[done:]
}

// replaceInJSON changes only the strings and numbers of valid JSON, and never half of an escape.
func replaceInJSON(text string, found []span) string {
	// covered is asked about each part of the text, in order.
	covered := func(start, end int) bool {
		for len(found) > 0 && found[0].end <= start {
			found = found[1:]
		}
		return len(found) > 0 && found[0].start < end
	}
	var out strings.Builder
	changedNames := 0
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case c == '"':
			var changed bool
			i, changed = copyString(&out, text, i, covered)
			if changed && strings.HasPrefix(strings.TrimSpace(text[i:]), ":") {
				if changedNames++; changedNames > 1 { // the names in an object must differ
					out.WriteString(" " + strconv.Itoa(changedNames))
				}
			}
			out.WriteByte('"')
		case c == '-' || '0' <= c && c <= '9':
			end := len(text) - len(strings.TrimLeft(text[i:], "0123456789+-.eE"))
			if covered(i, end) {
				out.WriteString(`"` + hidden + `"`)
			} else {
				out.WriteString(text[i:end])
			}
			i = end
		default:
			out.WriteByte(c)
			i++
		}
	}
	return out.String()
}

// copyString writes the JSON string at start, but for its closing quote, and returns the place after that.
func copyString(out *strings.Builder, text string, start int, covered func(start, end int) bool) (end int, changed bool) {
	out.WriteByte('"')
	i, hiding := start+1, false
	for text[i] != '"' {
		_, size := utf8.DecodeRuneInString(text[i:])
		if text[i] == '\\' {
			_, size = readBackslash(text, i)
		}
		hide := covered(i, i+size)
		if !hide {
			out.WriteString(text[i : i+size])
		} else if !hiding {
			out.WriteString(hidden)
		}
		i, hiding, changed = i+size, hide, changed || hide
	}
	return i + 1, changed
}
