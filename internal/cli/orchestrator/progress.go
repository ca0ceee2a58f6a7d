package orchestrator

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// reasonWidth is the room for an error or a result in a line of progress.
const reasonWidth = 120

// progress prints warnings, and on a terminal keeps the calls in flight on the screen.
type progress struct {
	process *cli.Process
	stop    func()

	mu          sync.Mutex
	total, done int // total is 0 when it is not known
	pending     map[protocol.Key]*pendingCall
	model       string // the one that is being waited for, if any
	asked       time.Time
}

type pendingCall struct {
	protocol.Update
	since time.Time
}

func newProgress(process *cli.Process, total int) *progress {
	p := &progress{process: process, total: total, pending: map[protocol.Key]*pendingCall{}}
	p.stop = process.Screen.Live(p.lines)
	return p
}

func (p *progress) update(u protocol.Update) {
	if u.Warning != "" {
		p.process.Screen.Notef("Warning: %s", p.process.WithHint(u.Warning))
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	switch f := p.pending[u.Key]; {
	case u.Result != nil:
		p.done++
		delete(p.pending, u.Key)
	case f == nil:
		p.pending[u.Key] = &pendingCall{Update: u, since: time.Now()}
	case u.Progress != nil && u.Try == 0: // a report, and no event
		f.Progress = u.Progress
	default:
		f.Update = u
	}
}

// showModel shows that a model is being waited for, or with "" that none is.
func (p *progress) showModel(model string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.model, p.asked = model, time.Now()
}

func (p *progress) lines() (lines []string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.model != "" {
		lines = append(lines, fmt.Sprintf("… %s %s", p.model, terminal.Elapsed(time.Since(p.asked))))
	}
	earliestFirst := func(a, b *pendingCall) int { return a.since.Compare(b.since) }
	for _, f := range slices.SortedFunc(maps.Values(p.pending), earliestFirst)[:min(len(p.pending), maxListed)] {
		lines = append(lines, fmt.Sprintf("… %s %s: %s", f.Name, terminal.Elapsed(time.Since(f.since)), pendingText(f.Update)))
	}
	if more := len(p.pending) - maxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("… and %d more", more))
	}
	if p.total > 1 {
		lines = append(lines, fmt.Sprintf("%d of %d done", p.done, p.total))
	}
	return lines
}

// pendingText says what a pending call is doing.
func pendingText(u protocol.Update) string {
	switch {
	case u.State == protocol.StateHeld:
		return "awaits approval as " + string(u.Key)
	case u.State == protocol.StateParked:
		return "awaits its callback as " + string(u.Key)
	case u.State == protocol.StateRetrying && u.Error != nil:
		return fmt.Sprintf("try %d failed (%s): %s", u.Try, u.Error.Kind, terminal.Line(u.Error.Message, reasonWidth))
	case u.Progress != nil && u.Progress.Total > 0:
		return strings.TrimSpace(fmt.Sprintf("%.0f%% %s", 100*u.Progress.Done/u.Progress.Total, u.Progress.Message))
	case u.Progress != nil && u.Progress.Message != "":
		return u.Progress.Message
	case u.State == protocol.StateRunning && u.Try > 1:
		return fmt.Sprintf("try %d on %s", u.Try, u.Worker)
	case u.State == protocol.StateRunning && u.Worker != "":
		return "running on " + u.Worker
	}
	return string(u.State)
}
