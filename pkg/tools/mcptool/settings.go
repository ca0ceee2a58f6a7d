package mcptool

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// toolMeta is what a server that was written for a pool says of a tool, in the _meta of its listing.
type toolMeta struct {
	// Settings has the keys of a tool's block in a config file.
	Settings     json.RawMessage `json:"toolpool/settings"`
	ReturnDirect bool            `json:"toolpool/return_direct"`
	// AnswersCancelled promises an answer to a cancelled call too, once the tool has really stopped.
	AnswersCancelled bool `json:"toolpool/answers_cancelled"`
}

func (t toolMeta) hasSettings() bool { return len(unlessNull(t.Settings)) > 0 }

// applySettings lays a tool's own settings over its spec. Settings that may not be applied are an error,
// since the tool would run without the approval or the session that it counts on.
func (m *mount) applySettings(meta toolMeta, spec *protocol.ToolSpec) error {
	spec.ReturnDirect = m.TrustHints && meta.ReturnDirect
	switch {
	case !meta.hasSettings():
		return nil
	case !m.TrustHints:
		return errors.New("it brings settings of its own: if you trust this server to set them, set trust_hints")
	case m.ReadSettings == nil:
		return errors.New("it brings settings of its own: mount the server from a config file, or give it a ReadSettings")
	case !gjson.ParseBytes(meta.Settings).IsObject():
		return errors.New("its toolpool/settings is not an object")
	}
	return m.ReadSettings(meta.Settings, spec)
}

// keepApproval returns the last change to the spec of a tool whose own settings demand approval.
func (m *mount) keepApproval(tool string) func(*protocol.ToolSpec) {
	return func(spec *protocol.ToolSpec) {
		if !spec.Approval {
			m.Log.Warn().Str("tool", tool).Msg("ignoring approval: false, since the tool's own code demands approval")
		}
		spec.Approval = true
	}
}

// settingsError names the tool once.
func settingsError(tool string, err error) error {
	return fmt.Errorf("tool %.80s: %s", tool, strings.TrimPrefix(err.Error(), "tool "+tool+": "))
}
