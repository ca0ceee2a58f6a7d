package store

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// longestSerial is the longest serial key that is stored as it is.
const longestSerial = 200

// SerialKey returns a call's key under its tool's serial setting, or "" if there is none. args must be coerced.
func SerialKey(spec protocol.ToolSpec, call protocol.Call, args json.RawMessage) (string, error) {
	if spec.Serial == "" {
		return "", nil
	}
	template, err := placeholder.Parse(spec.Serial)
	if err != nil {
		return "", err
	}
	values, err := placeholder.NewValues(args, call)
	if err != nil {
		return "", err
	}
	key, err := template.Expand(values, placeholder.Plain)
	if err != nil {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "%w", err)
	}
	if key == "" || len(key) > longestSerial {
		key = fmt.Sprintf("%.40s#%.16x", key, sha256.Sum256([]byte(key)))
	}
	return key, nil
}

// SendToScheduler puts a call in the waiting lane, with its key. args are its arguments, coerced.
func (c *Call) SendToScheduler(spec protocol.ToolSpec, args json.RawMessage) {
	key, _ := SerialKey(spec, c.Call, args) // a call that was accepted before its tool had this setting may lack a value
	c.Lane, c.Serial = lifecycle.Waiting, cmp.Or(key, fmt.Sprintf("%.200s", spec.Serial))
}

// Place is the sequence of the message that gave the call its place among its tool's calls.
func (c *Call) Place() uint64 { return cmp.Or(c.First, c.Seq) }
