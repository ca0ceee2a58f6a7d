package excerpt_test

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/internal/toolkit/excerpt"
)

func TestAPageFitsItsRoomAndSplitsNoCharacter(t *testing.T) {
	text := strings.Repeat("a😀€ñ", 20)
	for room := range 120 {
		for offset := range len(text) {
			page, fits := excerpt.Page(text, offset, room)
			if len(page) > room || !utf8.ValidString(page) || !fits && room >= 60 || strings.HasPrefix(page, "\n") {
				t.Fatalf("offset %d in a room of %d gives %q, %v", offset, room, page, fits)
			}
		}
	}
}

func TestFollowingFindGivesEveryMatchOnce(t *testing.T) {
	var text string
	var want []string
	for i := range 45 {
		text += strings.Repeat("İ😀", i) // the lower case of İ has another length
		want = append(want, fmt.Sprintf("[offset %d]", len(text)))
		text += "ÉCHEC"
	}
	match, more := regexp.MustCompile(`\[offset \d+\]`), regexp.MustCompile(`with offset (\d+)\]$`)
	for _, room := range []int{70, 71, 72, 73, 150, 600, 64 << 10} {
		var got []string
		for offset := 0; len(got) <= len(want); {
			list, fits := excerpt.Find(text, "échec", offset, room)
			if !fits || len(list) > room || !utf8.ValidString(list) || !match.MatchString(list) {
				t.Fatalf("offset %d in a room of %d gives %q, %v", offset, room, list, fits)
			}
			got = append(got, match.FindAllString(list, -1)...)
			next := more.FindStringSubmatch(list)
			if next == nil {
				break
			}
			offset, _ = strconv.Atoi(next[1])
		}
		if !slices.Equal(got, want) {
			t.Errorf("a room of %d gives %v", room, got)
		}
	}
}
