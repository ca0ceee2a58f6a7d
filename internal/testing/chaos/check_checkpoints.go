package chaos

import (
	"encoding/json"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// resumedWrongly reports whether an execution began from anything but the last checkpoint that was stored before its try.
// After a try that its tool failed, and no fault hit, that must be the last that the tool gave.
func (c checked) resumedWrongly(e Execution) bool {
	var stored Checkpoint
	for _, event := range c.Events {
		if event.Type == protocol.EventCheckpoint && event.Try < e.Try && json.Unmarshal(event.Checkpoint, &stored) != nil {
			return true
		}
	}
	hit := slices.ContainsFunc(c.tries(), func(t try) bool { return t.number == e.Try-1 && c.hit(t) })
	dropped := slices.ContainsFunc(c.Ledger, func(before Execution) bool {
		return before.Try == e.Try-1 && before.Declined && before.Reached != stored
	})
	return e.Resumed != stored || dropped && !hit
}
