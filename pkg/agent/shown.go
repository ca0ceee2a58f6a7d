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

// showing says how results are shown to the model.
type showing struct {
	resultBytes, turnBytes int
	// readOn says that the model has read_result, so a notice can point to it.
	readOn bool
}

func (a *Agent) showing() showing {
	return showing{a.config.MaxResultBytes, a.config.MaxTurnBytes, a.readsResults()}
}

// uncutBytes is how long a result of the open turn may be and not be cut, whatever the others return.
// The calls in the background count too, as their results may come with this turn's.
func (d *driver) uncutBytes() int {
	d.storing.Lock()
	defer d.storing.Unlock()
	return min(d.config.MaxResultBytes, d.config.MaxTurnBytes/max(len(openCalls(d.rec.messages))+len(d.rec.out), 1))
}

// toolMessages gives each of a turn's results what the model is shown of its text. Short texts stay whole,
// and the long ones share what is left of the turn's bytes equally.
func toolMessages(results []protocol.Result, texts []string, how showing) []protocol.Message {
	resultBytes, turnBytes := how.resultBytes, how.turnBytes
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
		messages[i] = protocol.Message{Role: protocol.RoleTool, Content: how.cut(results[i], texts[i], limit), Result: &results[i]}
	}
	return messages
}

// cut shortens a result's text, which is its content after any notes. If there is room, the notice says how to read on.
func (s showing) cut(result protocol.Result, text string, limit int) string {
	if !s.readOn || len(text) <= limit {
		return cut(text, limit)
	}
	notice := func(offset int) string {
		return fmt.Sprintf("\n[cut: the whole is %d bytes. To read on, call %s with id %q and offset %d, or with find]",
			len(result.Content), readResultName, result.ToolCallID, offset)
	}
	room := limit - len(notice(len(text)))
	if room < 0 {
		return cut(text, limit)
	}
	shown, notes := shorten.Bytes(text, room, ""), len(text)-len(result.Content)
	return shown + notice(max(len(shown)-notes, 0))
}

// cut shortens text to limit bytes, its notice included, on a character boundary.
func cut(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	notice := fmt.Sprintf("\n[cut: the whole is %d bytes]", len(text))
	return shorten.Bytes(text, max(limit-len(notice), 0), notice)
}
