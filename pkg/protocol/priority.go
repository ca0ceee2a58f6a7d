package protocol

import (
	"fmt"
	"strings"
)

// Priority orders the calls that wait for one tool. The zero Priority is normal.
type Priority string

// The priorities.
const (
	PriorityHigh   Priority = "high"
	PriorityNormal Priority = "normal"
	PriorityLow    Priority = "low"
)

// ParsePriority reads a priority in any letter case. It returns normal as "", which is how it is stored.
func ParsePriority(text string) (Priority, error) {
	switch p := Priority(strings.ToLower(strings.TrimSpace(text))); p {
	case "", PriorityNormal:
		return "", nil
	case PriorityHigh, PriorityLow:
		return p, nil
	}
	return "", fmt.Errorf("the priority %.40q is not one of high, normal and low", text)
}
