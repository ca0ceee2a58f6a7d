package janitor

import (
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
)

const maxCheckpoints = 200

// withCheckpoint adds next to a copy of list. Past the limit it drops the checkpoint that parts the
// least, in time and in calls, so that the rest stay spread over both.
func withCheckpoint(list []store.Checkpoint, next store.Checkpoint) []store.Checkpoint {
	if n := len(list); next.Calls == 0 || n > 0 && list[n-1].Calls == next.Calls && list[n-1].Events == next.Events {
		return list
	}
	list = append(slices.Clone(list), next)
	if len(list) <= maxCheckpoints {
		return list
	}
	allTime, allCalls := float64(next.Time.Sub(list[0].Time)+1), float64(next.Calls-list[0].Calls+1)
	drop, least := 1, 3.0
	for i := 1; i < len(list)-1; i++ {
		before, after := list[i-1], list[i+1]
		if gap := float64(after.Time.Sub(before.Time))/allTime + float64(after.Calls-before.Calls)/allCalls; gap < least {
			drop, least = i, gap
		}
	}
	return slices.Delete(list, drop, drop+1)
}

// leading returns the checkpoints before the first that is not ok.
func leading(list []store.Checkpoint, ok func(store.Checkpoint) bool) []store.Checkpoint {
	n := 0
	for n < len(list) && ok(list[n]) {
		n++
	}
	return list[:n]
}
