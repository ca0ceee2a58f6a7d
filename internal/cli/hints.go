package cli

import (
	"regexp"

	"github.com/rs/zerolog"
)

// hints add what to type to the library's errors and warnings, which name no command or flag.
// They go by text, since a warning is only text. $1 in a command is what the pattern captured.
var hints = []struct {
	pattern         *regexp.Regexp
	advice, command string
}{
	{regexp.MustCompile(`the pool has format 1: upgrade it`), "To upgrade it: ", "orchestrator pool --upgrade"},
	{regexp.MustCompile(`the pool is full: its unfinished calls await approval`), "To list them: ", "orchestrator calls --state held"},
	{regexp.MustCompile(`the pool is full: agents' runs`), "To let finished runs expire: ", "orchestrator pool --run-retention 30d"},
	{regexp.MustCompile(`the pool is full: its (unfinished|newest)`), "To raise the budget: ", "orchestrator pool --max-bytes SIZE"},
	{regexp.MustCompile(`has reached its max_bytes`), "To raise the budget: ", "orchestrator pool --max-bytes SIZE"},
	{regexp.MustCompile(`the broker will be full first`), "To lower the budget: ", "orchestrator pool --max-bytes SIZE"},
	{regexp.MustCompile(`^([\w-]+) is paused: `), "To resume it: ", "orchestrator tools resume $1"},
	{regexp.MustCompile(`^no live worker serves ([\w-]+): `), "If the tool is retired: ", "orchestrator tools rm $1"},
	{regexp.MustCompile(`history up to \S+ has been trimmed`), "To see the retention and the size budget: ", "orchestrator pool"},
	{regexp.MustCompile(`(in|set|check) NATS_DOMAIN\b`), "The flag --nats-domain does the same as NATS_DOMAIN, and overrides it.", ""},
}

// hint returns what to try after a message from the library, or "".
func (f *Flags) hint(message string) string {
	for _, h := range hints {
		switch match := h.pattern.FindStringSubmatchIndex(message); {
		case match == nil:
		case h.command == "":
			return h.advice
		default:
			return h.advice + f.Suggest(string(h.pattern.ExpandString(nil, h.command, message, match)))
		}
	}
	return ""
}

// WithHint returns a message from the library, and on a second line any hint for it.
func (f *Flags) WithHint(message string) string {
	if hint := f.hint(message); hint != "" {
		return message + "\n" + hint
	}
	return message
}

// logHint is a hook that gives a logged warning its hint, as a field.
func (f *Flags) logHint(event *zerolog.Event, level zerolog.Level, message string) {
	if level != zerolog.WarnLevel {
		return
	}
	if hint := f.hint(message); hint != "" {
		event.Str("hint", hint)
	}
}
