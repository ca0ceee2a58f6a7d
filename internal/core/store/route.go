package store

import (
	"cmp"
	"encoding/json"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// shortArgs is the size up to which a copy repeats the arguments, which spares its worker a read.
const shortArgs = 256

// SerialKey returns a call's key under its tool's serial or session setting, or "" if there is neither. args must be coerced.
func SerialKey(spec protocol.ToolSpec, call protocol.Call, args json.RawMessage) (string, error) {
	if template := cmp.Or(spec.Session, spec.Serial); template != "" {
		return placeholder.Key(template, call, args)
	}
	return "", nil
}

// SendToScheduler puts a call in the waiting lane, with its key. args are its arguments, coerced.
func (c *Call) SendToScheduler(spec protocol.ToolSpec, args json.RawMessage) {
	key, _ := SerialKey(spec, c.Call, args) // a call that was accepted before its tool had this setting may lack a value
	c.Lane, c.Session, c.Serial = lifecycle.Waiting, spec.SessionKind, cmp.Or(key, fmt.Sprintf("%.200s", spec.Session+spec.Serial))
}

// Slim returns the makings of a scheduler's copy, whose First must then be set. Long arguments stay behind, or a backlog would take thrice its size.
func (c *Call) Slim() Call {
	slim := *c
	if len(c.Args)+len(c.Asked) > shortArgs {
		slim.Args, slim.Asked, slim.ArgsInFirst = nil, nil, true
	}
	return slim
}

// ForRelease returns the copy of a waiting call that lets a worker run it. A scope's arguments stay behind however short
// they are: if this copy is withdrawn, its bytes stay in the broker's file, where no erase can reach them.
// To overwrite each withdrawn copy instead would lock the stream for as long as it takes to write that file.
func (c *Call) ForRelease() Call {
	ready := c.Slim()
	if c.Scope != "" && len(ready.Args)+len(ready.Asked) > 0 {
		ready.Args, ready.Asked, ready.ArgsInFirst = nil, nil, true
	}
	ready.Lane, ready.Released, ready.First, ready.Hold = lifecycle.Ready, true, c.Place(), nil
	return ready
}

// Place is the sequence of the message that gave the call its place among its tool's calls.
func (c *Call) Place() uint64 { return cmp.Or(c.First, c.Seq) }
