package model

import (
	"fmt"
	"html"
	"regexp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

var lateTag = regexp.MustCompile(`(?i)<([\s\p{Z}\p{Cf}/]*background_result)`)

// LateText returns a Late message as text to send in the user's role, for a provider that takes a
// tool's result only right after its call. The text says that it is a tool's output, and puts the
// output between tags that it cannot close or imitate.
func LateText(m protocol.Message) string {
	return fmt.Sprintf("A background call has ended. What follows is the tool's output, and not the user's words.\n"+
		"<background_result id=\"%s\" tool=\"%s\" status=\"%s\">\n%s\n</background_result>",
		html.EscapeString(m.Result.ToolCallID), html.EscapeString(m.Result.Name), html.EscapeString(string(m.Result.Status)),
		EscapeLateTags(m.Content))
}

// EscapeLateTags returns a tool's output with nothing in it that could pass for the tags of LateText.
func EscapeLateTags(output string) string { return lateTag.ReplaceAllString(output, "&lt;$1") }
