package timeline_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli/timeline"
)

func bar(label string, turn, queued, started, ended int) timeline.Bar {
	at := func(ms int) time.Time { return time.UnixMilli(int64(ms)) }
	return timeline.Bar{Label: label, Note: "ok", Turn: turn, Queued: at(queued), Started: at(started), Ended: at(ended)}
}

func Example() {
	var t timeline.Timeline
	t.Add(bar("r.0.0 quick", 0, 0, 0, 50))
	t.Add(bar("r.0.1 queued", 0, 0, 40, 60))
	t.Add(bar("r.0.2 slow", 0, 0, 0, 300))
	t.Add(bar("r.1.0 refused", 1, 400, 400, 400))
	fmt.Println(strings.Join(t.Lines()[1:5], "\n"))
	// Output:
	// r.0.0 quick   |█████                                   |    50ms  ok
	// r.0.1 queued  |░░░░██                                  |    60ms  ok
	// r.0.2 slow    |██████████████████████████████          |   300ms  ok  <- straggler
	// r.1.0 refused |                                       ░|   0.0ms  ok
}

func TestALongRunKeepsItsStraggler(t *testing.T) {
	var line timeline.Timeline
	for i := range 10_000 {
		if line.Add(bar("quick", 0, 0, 0, 10)); i == 5000 {
			line.Add(bar("slow\x1b[2J", 0, 0, 0, 900))
		}
	}
	text := strings.Join(line.Lines(), "\n")
	if len(line.Lines()) > 70 || strings.Count(text, "straggler") != 1 || strings.Contains(text, "\x1b") || !strings.Contains(text, "9,951 later calls") {
		t.Error(text)
	}
}
