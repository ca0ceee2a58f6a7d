package history

import (
	"context"
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Chains tells what became of chains of replays. A chain is an original call with its replays, and
// theirs. It remembers a few bytes for each, as there may be millions.
type Chains struct {
	marks map[chainID]Mark
	logs  []*chainLog
}

type chainID [12]byte

// Mark is a set of things that some call of a chain did.
type Mark uint8

// The marks.
const (
	Succeeded Mark = 1 << iota // or is known to have taken effect
	Unsettled                  // it is pending, or may have taken effect
	picked
)

// chainLog is a pool's history, which is searched for replays only as far back as is needed.
type chainLog struct {
	Reader
	// end leaves out the calls that were stored after NewChains.
	end uint64
	// read has, for each tool, the sequence from which its replays are marked.
	read map[string]uint64
}

// NewChains follows chains through the pool of the original calls, and then any that they are replayed to.
func NewChains(ctx context.Context, pools ...Reader) (*Chains, error) {
	all := &Chains{marks: map[chainID]Mark{}}
	for _, pool := range slices.Compact(pools) {
		extent, err := pool.Store.Retention.Extent(ctx)
		if err != nil {
			return nil, err
		}
		all.logs = append(all.logs, &chainLog{Reader: pool, end: extent.End.Calls + 1, read: map[string]uint64{}})
	}
	return all, nil
}

func chainOf(origin Origin, c protocol.Call) chainID {
	sum := sha256.Sum256([]byte(string(origin.Key) + " " + strconv.FormatBool(origin.Reused) + " " + c.Name + " " + c.Scope))
	return chainID(sum[:])
}

// Pick reports whether c is the first of its chain to be picked.
func (all *Chains) Pick(origin Origin, c protocol.Call) bool {
	id := chainOf(origin, c)
	before := all.marks[id]
	all.marks[id] |= picked
	return before&picked == 0
}

// Marks returns what the calls of c's chain did.
func (all *Chains) Marks(ctx context.Context, origin Origin, c protocol.Call, effect protocol.Effect) (Mark, error) {
	since := origin.Since
	for _, log := range all.logs {
		if err := all.read(ctx, log, c.Name, since, effect); err != nil {
			return 0, err
		}
		since = 0 // another pool has sequences of its own
	}
	// Another pool knows the chain only by the call that was sent to it.
	marks := all.marks[chainOf(origin, c)] | all.marks[chainOf(Origin{Key: c.Key}, c)]
	if origin.Last != nil {
		marks |= markOf(origin.Last, origin.Happened, effect)
	}
	return marks, nil
}

func (all *Chains) read(ctx context.Context, log *chainLog, tool string, since uint64, effect protocol.Effect) error {
	until, begun := log.read[tool]
	if !begun {
		until = log.end
	}
	if since >= until {
		return nil
	}
	log.read[tool] = since
	replays := Query{
		Selection: store.Selection{Tool: tool}, Span: store.Span{From: since, To: until}, Origins: true,
		Want: func(c *store.Call) bool { return c.ReplayOf != "" },
	}
	for e, err := range log.Search(ctx, replays) {
		if err != nil {
			return err
		}
		if m := markOf(e.Last, e.Happened, effect); m != 0 {
			all.marks[chainOf(e.Origin, e.Call.Call)] |= m
		}
	}
	return nil
}

func markOf(last *store.Event, happened *bool, effect protocol.Effect) Mark {
	switch {
	case happened != nil && *happened:
		return Succeeded
	case happened != nil:
		return 0
	case !last.Finished(), lifecycle.MayHaveActed(last.Result.Error, effect):
		return Unsettled
	case last.Result.Status == protocol.StatusOK:
		return Succeeded
	}
	return 0
}
