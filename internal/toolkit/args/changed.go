package args

import (
	"bytes"
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Changed returns the fields of ran that someone changed from those asked for. One that is gone is
// null. What checking against the spec does to arguments is no change.
func Changed(spec protocol.ToolSpec, asked, ran json.RawMessage) map[string]json.RawMessage {
	if compiled, err := Parameters(spec); err == nil {
		if coerced, err := compiled.Check(asked); err == nil {
			asked = coerced
		}
	}
	var old, changed map[string]json.RawMessage
	if json.Unmarshal(asked, &old) != nil || json.Unmarshal(ran, &changed) != nil {
		return nil
	}
	for name, was := range old {
		now, kept := changed[name]
		if !kept {
			changed[name] = nil
		} else if bytes.Equal(was, now) {
			delete(changed, name)
		}
	}
	return changed
}
