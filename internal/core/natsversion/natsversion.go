// Package natsversion says which versions of nats-server can hold a pool.
package natsversion

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// Oldest is the oldest server that is accepted, and the one that `make test-oldest-nats` tests.
// Up to 2.11.6, a server can miss the condition of a write when one header's name starts with another's.
// 2.11.7 mends that, but a cluster of it can run a call twice, or stall, when it loses a leader after replicas were added.
const Oldest = "2.11.11"

// ErrTooOld is in every error of Check.
var ErrTooOld = errors.New("too old")

// Check refuses a version that is older than Oldest. One that it cannot read passes.
func Check(version string) error {
	numbers, ok := parse(version)
	oldest, _ := parse(Oldest)
	if ok && slices.Compare(numbers, oldest) < 0 || strings.HasPrefix(version, Oldest+"-") { // a pre-release
		return fmt.Errorf("the server's version %q is %w: upgrade nats-server to %s or later", version, ErrTooOld, Oldest)
	}
	return nil
}

func parse(version string) (numbers []int, ok bool) {
	numbers = make([]int, 3)
	read, _ := fmt.Sscanf(version, "%d.%d.%d", &numbers[0], &numbers[1], &numbers[2])
	return numbers, read >= 2
}
