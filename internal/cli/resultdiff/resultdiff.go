// Package resultdiff says how a replay's result differs from the recorded one.
package resultdiff

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxLines bounds the lines for one part of a result, and maxWidth the characters of a value in one.
	maxLines = 40
	maxWidth = 200
)

// Compare returns lines that show how after differs from before, and none if it does not. Status,
// kind of error and output count. An error's message does not, as it holds addresses and times.
// Output that is JSON on both sides is compared as values, but for the ignored paths.
func Compare(before, after protocol.Result, ignore []Path) []string {
	if was, is := outcome(before), outcome(after); was != is {
		return []string{"status: " + was + " -> " + is, "- " + oneLine(before.Content), "+ " + oneLine(after.Content)}
	}
	if before.Status == protocol.StatusError {
		return nil
	}
	lines := compareBodies(before.Content, after.Content, ignore)
	if value := compareBodies(valueOf(before), valueOf(after), ignore); !slices.Equal(value, lines) {
		lines = append(lines, indented("value", value)...)
	}
	lines = append(lines, indented("artifact", compareBodies(string(before.Artifact), string(after.Artifact), ignore))...)
	if !slices.EqualFunc(before.Parts, after.Parts, sameParts) {
		lines = append(lines, indented("parts", compareText(listParts(before.Parts), listParts(after.Parts)))...)
	}
	return lines
}

func outcome(r protocol.Result) string {
	if r.Error != nil {
		return fmt.Sprintf("%s (%s)", r.Status, r.Error.Kind)
	}
	return string(r.Status)
}

// valueOf lets a tool that prints JSON be rewritten as one that returns it.
func valueOf(r protocol.Result) string {
	if len(r.Value) == 0 {
		return r.Content
	}
	return string(r.Value)
}

func compareBodies(before, after string, ignore []Path) []string {
	if before == after {
		return nil
	}
	was, wasJSON := parse(before)
	is, isJSON := parse(after)
	if !wasJSON || !isJSON {
		return compareText(before, after)
	}
	w := walk{ignore: ignore}
	w.compare(was, is)
	if more := w.found - len(w.lines); more > 0 {
		return append(w.lines, fmt.Sprintf("... and %d more", more))
	}
	return w.lines
}

func indented(heading string, lines []string) []string {
	if len(lines) == 0 {
		return nil
	}
	all := []string{heading + ":"}
	for _, line := range lines {
		all = append(all, "  "+line)
	}
	return all
}

func sameParts(a, b protocol.Part) bool {
	return a.MediaType == b.MediaType && a.Name == b.Name && bytes.Equal(a.Data, b.Data)
}

func listParts(parts []protocol.Part) string {
	var list strings.Builder
	for _, part := range parts {
		fmt.Fprintf(&list, "%s %q, %d bytes, SHA-256 %.8x\n", part.MediaType, part.Name, len(part.Data), sha256.Sum256(part.Data))
	}
	return list.String()
}
