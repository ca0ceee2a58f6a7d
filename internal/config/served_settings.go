package config

import (
	"encoding/json"
	"errors"
	"path/filepath"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// readServedSettings reads the settings that an MCP server lists for a tool, as it would that tool's block in a file.
func readServedSettings(data json.RawMessage, to *protocol.ToolSpec) error {
	if len(data) > yamlfile.MaxBytes {
		return errors.New("its settings are larger than the limit of 1 MiB")
	}
	root, err := yamlfile.Parse("its settings", data)
	if err != nil {
		return err
	}
	n := node{yaml: root, file: &file{noVariables: true}}
	var session settings
	own := readSettings(n, fields{
		"session":      setting(&session, serialKey, func(t *spec, v string) { t.Session = v }),
		"session_idle": setting(&session, period, func(t *spec, v time.Duration) { t.SessionIdle = v }),
		"max_sessions": setting(&session, atLeast(1), func(t *spec, v int) { t.MaxSessions = v }),
	})
	var mistakes []string
	for _, m := range n.file.mistakes {
		mistakes = append(mistakes, m.text)
	}
	if len(mistakes) > 0 {
		return errors.New(strings.Join(mistakes, "; "))
	}
	own.apply(to)
	session.apply(to)
	if to.Session == "" && len(session) > 0 {
		return errors.New(`session_idle and max_sessions go with a session, such as "{{call.thread}}"`)
	}
	return withoutToolName(to.Validate(), to.Name)
}

// servesPython reports whether a command is toolpool's own server of Python functions. Its tools' settings
// are in the user's own code, so they are trusted as the file is.
func servesPython(command []string) bool {
	for i := 1; i < len(command); i++ {
		if command[i] == "serve" && filepath.Base(command[i-1]) == "toolpool" {
			return true
		}
	}
	return false
}
