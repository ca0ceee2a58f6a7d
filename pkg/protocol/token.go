package protocol

import (
	"slices"
	"time"
)

// Right is something that a token lets its holder do. No right includes another.
type Right string

// The rights.
const (
	// RightCall submits calls. With RightRead it also starts and forks runs, and cancels, resumes and replays.
	RightCall Right = "call"
	// RightRead reads calls, runs and counts.
	RightRead Right = "read"
	// RightApprove approves, rejects, completes and resolves calls. It needs RightRead.
	RightApprove Right = "approve"
	// RightAdmin deletes runs and batches. If the token has no scope, it also reads the metrics.
	RightAdmin Right = "admin"
)

// Rights returns every Right.
func Rights() []Right { return []Right{RightCall, RightRead, RightApprove, RightAdmin} }

// Token says what the holder of a token may do through a server. It does not hold the token's text.
type Token struct {
	Name string `json:"name,omitempty"`
	// Scope, if set, is the one tenant whose calls and runs it can see and make.
	Scope string  `json:"scope,omitempty"`
	Can   []Right `json:"can,omitempty"`
	// Tools are patterns, such as search_*, for the tools that it may use. With none, it may use all.
	Tools []string `json:"tools,omitempty"`
	// Expires is by the broker's clock. Zero means never.
	Expires time.Time `json:"expires,omitzero"`
}

// Has reports whether the token has a right.
func (t Token) Has(right Right) bool { return slices.Contains(t.Can, right) }

// Expired reports whether the token has expired by now.
func (t Token) Expired(now time.Time) bool { return !t.Expires.IsZero() && !now.Before(t.Expires) }
