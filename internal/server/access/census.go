package access

import (
	"context"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// quickCensus is the time within which counting is so cheap that every request gets fresh counts.
	quickCensus = 100 * time.Millisecond
	// censusRest is how many times its own duration a slower count is reused for.
	censusRest = 4
)

// census counts every scope's unfinished calls by reading them, since the broker counts a queue only as a
// whole. All of a server's tenants share one, so that a long backlog is not read for each of them.
type census struct {
	pool *pool.Pool
	// turn is held to use the fields below.
	turn   chan struct{}
	counts map[scopeTool]tally
	// servesUntil is the latest time of asking that counts will do for.
	servesUntil time.Time
}

type scopeTool struct{ scope, tool string }

type tally struct {
	backlog, running, parked int
	// oldest is when the first call of the backlog was submitted.
	oldest time.Time
}

// read returns counts that must not be changed.
func (c *census) read(ctx context.Context) (map[scopeTool]tally, error) {
	asked := time.Now()
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if asked.Before(c.servesUntil) {
		return c.counts, nil
	}
	began := time.Now()
	counts, err := c.count(ctx)
	if err != nil {
		return nil, err
	}
	c.counts, c.servesUntil = counts, began
	if took := time.Since(began); took > quickCensus {
		c.servesUntil = time.Now().Add(censusRest * took)
	}
	return counts, nil
}

func (c *census) count(ctx context.Context) (map[scopeTool]tally, error) {
	counts := map[scopeTool]tally{}
	for call, err := range c.pool.History(ctx, pool.Filter{Status: protocol.StatusPending}) {
		if err != nil {
			return nil, err
		}
		of := scopeTool{call.Scope, call.Name}
		t := counts[of]
		switch call.State {
		case protocol.StateHeld:
		case protocol.StateParked:
			t.parked++
		case protocol.StateRunning:
			t.running++
		default:
			if t.backlog == 0 {
				t.oldest = call.Submitted
			}
			t.backlog++
		}
		counts[of] = t
	}
	return counts, nil
}
