package resultdiff

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
)

// lead is how many bytes are shown before the first difference in a long value.
const lead = 40

// compareText returns a unified diff, with no file names.
func compareText(before, after string) []string {
	end := "" // a missing last line break is worth a remark only if one text has it
	if !strings.HasSuffix(before, "\n") && !strings.HasSuffix(after, "\n") {
		end = "\n"
	}
	unified := strings.TrimSuffix(udiff.Unified("", "", before+end, after+end), "\n")
	lines := strings.SplitN(unified, "\n", 2+maxLines+1)[2:]
	if len(lines) > maxLines {
		lines[maxLines] = fmt.Sprintf("... and %d more lines", strings.Count(lines[maxLines], "\n")+1)
	}
	for _, line := range lines {
		// Cutting a line, or a difference in unseen characters, could leave two lines that look alike.
		if len(line) > maxWidth || strings.ContainsRune(line, '\r') || len(line) > 1 && strings.HasSuffix(line, " ") {
			was, is := fromDifference(before, after)
			return []string{
				fmt.Sprintf("%d bytes -> %d bytes, which first differ at byte %d:", len(before), len(after), commonPrefix(before, after)),
				"- " + strconv.Quote(was), "+ " + strconv.Quote(is),
			}
		}
	}
	return lines
}

func commonPrefix(a, b string) (n int) {
	for n < min(len(a), len(b)) && a[n] == b[n] {
		n++
	}
	return n
}

// fromDifference cuts two texts down to the part where they begin to differ.
func fromDifference(a, b string) (string, string) {
	start := commonPrefix(a, b) - lead
	if start <= 0 || max(len(a), len(b)) <= maxWidth {
		return cut(a), cut(b)
	}
	start = len(shorten.Bytes(a, start, ""))
	return "..." + cut(a[start:]), "..." + cut(b[start:])
}

func cut(text string) string { return shorten.Chars(text, maxWidth, "...") }

func oneLine(text string) string { return strings.Join(strings.Fields(cut(text)), " ") }
