package agent

import (
	"cmp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Price is the cost of a million tokens.
type Price struct {
	Input, Output float64
	// CachedInput defaults to Input.
	CachedInput *float64
	// CacheWrite defaults to what providers bill: 1.25 times Input, or twice Input for an hour's entry.
	CacheWrite *float64
}

func (p Price) of(t protocol.Tokens) float64 {
	plain := float64(t.Input-t.CachedInput-t.CacheWrite) * p.Input
	read := float64(t.CachedInput) * *cmp.Or(p.CachedInput, &p.Input)
	written := (1.25*float64(t.CacheWrite-t.CacheWriteHour) + 2*float64(t.CacheWriteHour)) * p.Input
	if p.CacheWrite != nil {
		written = float64(t.CacheWrite) * *p.CacheWrite
	}
	return (plain + read + written + float64(t.Output)*p.Output) / 1e6
}

func addTokens(sum *protocol.Tokens, t protocol.Tokens) {
	sum.Input += t.Input
	sum.CachedInput += t.CachedInput
	sum.CacheWrite += t.CacheWrite
	sum.CacheWriteHour += t.CacheWriteHour
	sum.Output += t.Output
}

func (d *driver) currentUsage() protocol.Usage {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.usage
}

func (d *driver) addUsage(add func(*protocol.Usage)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	add(&d.usage)
}

// withResults counts the results among messages. They count only once stored, as a step that fails is made again.
func withResults(usage protocol.Usage, messages []protocol.Message) protocol.Usage {
	for _, message := range messages {
		if message.Role != protocol.RoleTool {
			continue
		}
		if !message.Late { // its placeholder was counted
			usage.ToolCalls++
		}
		if message.Result.Status == protocol.StatusError {
			usage.ToolErrors++
		}
		if message.Result.Cached {
			usage.CacheHits++
		}
	}
	return usage
}
