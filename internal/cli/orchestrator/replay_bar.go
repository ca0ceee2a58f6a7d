package orchestrator

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// replayBar is a replay's progress bar.
type replayBar struct {
	screen      *terminal.Screen
	done, total atomic.Int64 // total is 0 until it is known
}

// count finds the total in the background, so that a long replay need not wait for it.
func (b *replayBar) count(ctx context.Context, p *pool.Pool, filter pool.Filter) (stop func()) {
	if !b.screen.CanRedraw() {
		return func() {}
	}
	ctx, cancel := context.WithCancel(ctx)
	begun := make(chan struct{}) // after this, the count cannot include the replay's own calls
	begin := sync.OnceFunc(func() { close(begun) })
	var counting sync.WaitGroup
	counting.Go(func() {
		defer begin()
		var total int64
		for _, err := range p.Replay(ctx, filter, pool.ReplayOptions{DryRun: true}) {
			begin()
			if err != nil {
				return // the replay reports the same error
			}
			total++
		}
		b.total.Store(total)
	})
	<-begun
	return func() { cancel(); counting.Wait() }
}

// show draws the bar on a terminal, until stop is called.
func (b *replayBar) show() (stop func()) {
	return b.screen.Live(func() []string {
		const width = 30
		done, total := b.done.Load(), b.total.Load()
		if total == 0 {
			return []string{fmt.Sprintf("Replaying: %d done", done)}
		}
		full := int(width * min(done, total) / total)
		return []string{fmt.Sprintf("%s%s %d of %d", strings.Repeat("█", full), strings.Repeat("░", width-full), done, total)}
	})
}
