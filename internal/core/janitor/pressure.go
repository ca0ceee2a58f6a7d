package janitor

import (
	"fmt"

	"github.com/dustin/go-humanize"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

// Levels of pressure.
const (
	// Full is where a pool refuses new calls.
	Full = 1.0
	// Crowded is where it trims finished calls whatever their age, aiming for roomy.
	Crowded = 0.7
	roomy   = 0.5
)

// Pressure says how near a pool is to Full. Calls may take a quarter of the budget and all else
// with them four fifths, which leaves room for the results of the calls that were accepted.
func Pressure(e store.Extent, budget int64) float64 {
	return max(float64(e.CallBytes)/0.25, float64(e.Bytes)/0.8) / float64(budget)
}

// whatFills explains a full pool. It returns "" if there is room, or a planned cut is about to make some.
func (p *pass) whatFills() string {
	e, budget := p.extent, p.settings.MaxBytes
	if Pressure(e, budget) < Full {
		return ""
	}
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	busiest, most, unfinished := "", 0, 0
	for name, tool := range p.swept {
		if unfinished += tool.unfinished; tool.unfinished > most {
			busiest, most = name, tool.unfinished
		}
	}
	taken := fmt.Sprintf("it holds %s of its budget of %s, whose rest is kept for results", size(e.Bytes), size(budget))
	if Pressure(store.Extent{CallBytes: e.CallBytes}, budget) >= Full {
		taken = fmt.Sprintf("calls take %s, and may take a quarter of its budget of %s", size(e.CallBytes), size(budget))
	}
	switch {
	case Pressure(store.Extent{Bytes: e.RunBytes}, budget) >= Crowded && e.RunBytes > e.Bytes-e.Bytes/4:
		return fmt.Sprintf("agents' runs take %s of its budget of %s: delete some, let them expire, or raise the budget", size(e.RunBytes), size(budget))
	case p.planned() > int(e.Calls)/10:
		return ""
	case unfinished < (int(e.Calls)-p.planned())/4 && p.upkeep.HeldFloor < e.End.Calls:
		return fmt.Sprintf("its unfinished calls await approval, and %s: approve or reject them, or raise the budget", taken)
	case busiest != "" && p.swept[busiest].paused:
		return fmt.Sprintf("its unfinished calls number %d, %d of them to %s, which is paused, and %s: resume the tool, or raise the budget",
			unfinished, most, busiest, taken)
	case busiest != "":
		return fmt.Sprintf("its unfinished calls number %d, %d of them to %s, and %s: let workers catch up, or raise the budget",
			unfinished, most, busiest, taken)
	}
	return ""
}
