package chaos

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Figures counts a run's faults, results and executions, one figure a line.
func Figures(record Record) string {
	counts := map[string]int{"calls": len(record.Calls), "faults": len(record.Strikes), "lulls": len(record.Lulls)}
	counts["requests to trim"], counts["batches repeated as the pool was full"] = len(record.Trims), record.Refusals
	for _, strike := range record.Strikes {
		counts["faults: "+string(strike.Kind)]++
	}
	for key, h := range record.Calls {
		h = h.withoutLateLog(record)
		count := func(name string, applies bool) {
			if applies {
				counts[name]++
			}
		}
		counts["executions"] += len(h.Ledger)
		counts["executions: declined with no effect"] += len(h.Ledger) - len(h.effects())
		count("calls: answered again after attaching", len(h.Seen) > 1)
		count("calls: approved", slices.ContainsFunc(h.Events, func(e protocol.Event) bool { return e.Type == protocol.EventApproved }))
		count("calls: said to be trimmed", len(h.Forgotten) > 0)
		count("calls: asked to cancel", !h.Cancelled.IsZero())
		count("calls: repeatable, and run again", !hasSideEffects(h.Call.Name) && len(h.effects()) > 1)
		count("calls: with side effects", hasSideEffects(h.Call.Name))
		count("calls: with a key", isKeyed(h.Call.Name))
		count("calls: with a key, and tried again", isKeyed(h.Call.Name) && len(h.tries()) > 1)
		count("calls: in the waiting lane", h.Place != 0)
		count("calls: in the waiting lane, set aside", h.SetAside)
		count("calls: in a session", inSession(h.Call.Name))
		count("calls: with checkpoints", inputOf(h.Call.Args).Steps > 0)
		count("calls: with checkpoints, resumed", slices.ContainsFunc(h.Ledger, func(e Execution) bool { return e.Resumed.Step > 0 }))
		count("calls: parked", h.parked())
		count("calls: called back before they were parked", !h.parked() && len(h.accepted()) > 0)
		for _, callback := range h.Callbacks {
			counts["callbacks: "+cmp.Or(string(callback.Outcome), "no outcome")]++
		}
		for _, result := range h.stored() {
			name := "results: " + cmp.Or(string(kindOf(result)), string(result.Status))
			count(name, true)
			count(name+", from the cache", result.Cached)
			count(name+", had been idle", wasIdle(result))
			if tries := h.tries(); kindOf(result) == protocol.KindOutcomeUnknown && len(tries) > 0 {
				hit := checked{History: h, key: key, strikes: record.Strikes}.hit(tries[len(tries)-1])
				count(name+", worker hit by a fault", hit)
				count(name+", cancelled", !hit && !h.Cancelled.IsZero())
				count(name+", had taken effect", len(h.effects()) > 0)
			}
		}
	}
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(counts)) {
		fmt.Fprintf(&text, "%8d  %s\n", counts[name], name)
	}
	fmt.Fprintf(&text, "%8s  from the first call to the last result and repair", record.Took.Round(time.Second))
	return text.String()
}
