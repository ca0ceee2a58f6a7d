package store

import (
	"cmp"
	"encoding/json"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Fork, in a run's start, says where the run branched off.
type Fork struct {
	// Parent and ParentNonce name the run whose turns before Turn it begins with.
	Parent      string `json:"parent"`
	ParentNonce string `json:"parent_nonce"`
	Turn        int    `json:"turn"`
	// NewPrompt says that the run's Input is its own, and not the parent's.
	NewPrompt bool `json:"new_prompt,omitempty"`
	// OtherMeta has the meta of the thread's earlier runs, whose messages the fork holds too.
	OtherMeta []map[string]string `json:"other_meta,omitempty"`
	// Root is set if the parent is a fork too.
	Root Root `json:"root,omitzero"`
}

// Root names the run, itself no fork, from which a line of forks descends.
type Root struct {
	ID    string `json:"id"`
	Nonce string `json:"nonce"`
}

// Past is a fork's copy of all that it needs of its parent, which may be deleted. It is in the fork's first step.
type Past struct {
	// Thread is the conversation before the first run, and Input is what that run began with.
	Thread Change             `json:"thread"`
	Input  []protocol.Message `json:"input"`
	// Steps lead up to the fork's turn.
	Steps []Change `json:"steps,omitempty"`
	// Records are the calls that were made from that turn on, in order.
	Records []Recorded `json:"records,omitempty"`
}

// Change is what a step of some run added to its conversation and state.
type Change struct {
	Run      string                     `json:"run,omitempty"`
	Messages []protocol.Message         `json:"messages,omitempty"`
	State    map[string]json.RawMessage `json:"state,omitempty"`
}

// Recorded is a call whose result a fork may take. If the result is pending, the call had not ended.
type Recorded struct {
	Kept
	Key   protocol.Key    `json:"key"`
	Nonce string          `json:"nonce,omitempty"`
	Name  string          `json:"name"`
	Args  json.RawMessage `json:"args,omitempty"`
	// Edited holds the arguments that ran, if an approver changed them.
	Edited json.RawMessage `json:"edited,omitempty"`
	// Wrapped says that the pool no longer had the call. The record is then from the conversation: it has
	// what the model asked for, and the result as the agent's middleware left it.
	Wrapped bool `json:"wrapped,omitempty"`
}

// ForkOf returns the id of the run's parent, or "" if it is no fork.
func (r *Run) ForkOf() string {
	if r.Fork == nil {
		return ""
	}
	return r.Fork.Parent
}

// Root returns the run's first ancestor, which is the run itself if it is no fork.
func (r *Run) Root() Root {
	if r.Fork == nil {
		return Root{r.ID, r.Nonce}
	}
	return cmp.Or(r.Fork.Root, Root{r.Fork.Parent, r.Fork.ParentNonce})
}

// FirstTurn is the number of the first turn that the run makes itself.
func (r *Run) FirstTurn() int {
	if r.Fork == nil {
		return 0
	}
	return r.Fork.Turn
}

// HoldsMeta reports whether the run, or one whose messages it has copied, has all of these entries in its meta.
func (r *Run) HoldsMeta(want map[string]string) bool {
	has := func(meta map[string]string) bool { return HasMeta(meta, want) }
	return has(r.Meta) || r.Fork != nil && slices.ContainsFunc(r.Fork.OtherMeta, has)
}
