package agent

import (
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	defaultResultBytes = 64 << 10
	defaultTurnBytes   = 256 << 10
)

// toolMessages gives each of a turn's results what the model is shown of its text. Short texts stay whole,
// and the long ones share what is left of the turn's bytes equally.
func toolMessages(results []protocol.Result, texts []string, resultBytes, turnBytes int) []protocol.Message {
	sizes := make([]int, len(results))
	for i, text := range texts {
		sizes[i] = min(len(text), resultBytes)
	}
	slices.Sort(sizes)
	limit := resultBytes
	for i, size := range sizes {
		if share := turnBytes / (len(sizes) - i); size > share {
			limit = share
			break
		}
		turnBytes -= size
	}
	messages := make([]protocol.Message, len(results))
	for i := range results {
		messages[i] = protocol.Message{Role: protocol.RoleTool, Content: cut(texts[i], limit), Result: &results[i]}
	}
	return messages
}

// cut shortens text to limit bytes, its notice included, on a character boundary.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	notice := fmt.Sprintf("\n[cut: the whole is %d bytes]", len(text))
	return shorten.Bytes(text, max(limit-len(notice), 0), notice)
}
