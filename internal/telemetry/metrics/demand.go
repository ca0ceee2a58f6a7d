package metrics

import "github.com/toolpool-dev/toolpool/pkg/pool"

// backlogForWorkers counts the waiting calls that more workers would start sooner.
func backlogForWorkers(tool pool.ToolInfo) (calls int) {
	for why, count := range tool.WaitsFor {
		if why.NeedsWorkers() {
			calls += count
		}
	}
	if tool.FleetConcurrency > 0 {
		return min(calls, max(tool.FleetConcurrency-tool.Slots, 0))
	}
	return calls
}

// slotsWanted is what an autoscaler follows. It includes the running calls, or their workers would be stopped
// as soon as they had caught up. A backlog that waits for a limit keeps one slot.
func slotsWanted(tool pool.ToolInfo) int {
	slots := tool.Running + backlogForWorkers(tool)
	if tool.Backlog > 0 && !tool.Paused {
		return max(slots, 1)
	}
	return slots
}
