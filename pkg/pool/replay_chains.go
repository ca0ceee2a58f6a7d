package pool

import (
	"context"
	"crypto/sha256"
	"slices"
	"strconv"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A chain is an original call with its replays, and theirs. A bulk replay runs one call of a chain.
// chains remembers a few bytes for each, as there may be millions.
type chains struct {
	marks map[chainID]mark
	logs  []*chainLog
}

type chainID [12]byte

type mark uint8

const (
	picked mark = 1 << iota
	succeeded
	unsettled
)

// chainLog is a pool's history, which is searched for replays only as far back as is needed.
type chainLog struct {
	store *store.Store
	// end leaves out the replay's own calls.
	end uint64
	// read has, for each tool, the sequence from which its replays are marked.
	read map[string]uint64
}

func newChains(ctx context.Context, from, to *Pool) (*chains, error) {
	all := &chains{marks: map[chainID]mark{}}
	for _, p := range slices.Compact([]*Pool{from, to}) {
		extent, err := p.stored().Extent(ctx)
		if err != nil {
			return nil, err
		}
		all.logs = append(all.logs, &chainLog{store: p.stored(), end: extent.End.Calls + 1, read: map[string]uint64{}})
	}
	return all, nil
}

func chainOf(origin store.Origin, tool, scope string) chainID {
	sum := sha256.Sum256([]byte(string(origin.Key) + " " + strconv.FormatBool(origin.Reused) + " " + tool + " " + scope))
	return chainID(sum[:])
}

// pick reports whether c is the first of its chain to be picked.
func (all *chains) pick(c candidate) bool {
	id := chainOf(c.origin, c.Name, c.Scope)
	before := all.marks[id]
	all.marks[id] |= picked
	return before&picked == 0
}

// verdict says whether the rest of its chain stands against replaying a failed call.
func (all *chains) verdict(ctx context.Context, c candidate, effect protocol.Effect) (Skip, error) {
	since := c.origin.Since
	for _, log := range all.logs {
		if err := all.read(ctx, log, c.Name, since, effect); err != nil {
			return "", err
		}
		since = 0 // another pool has sequences of its own
	}
	// Another pool knows the chain only by the call that was sent to it.
	marks := all.marks[chainOf(c.origin, c.Name, c.Scope)] | all.marks[chainOf(store.Origin{Key: c.Key}, c.Name, c.Scope)]
	if c.origin.Last != nil {
		marks |= markOf(c.origin.Last, effect)
	}
	switch {
	case marks&succeeded != 0:
		return SkipRecovered, nil
	case marks&unsettled != 0:
		return SkipUnsettled, nil
	}
	return "", nil
}

func (all *chains) read(ctx context.Context, log *chainLog, tool string, since uint64, effect protocol.Effect) error {
	until, begun := log.read[tool]
	if !begun {
		until = log.end
	}
	if since >= until {
		return nil
	}
	log.read[tool] = since
	replays := store.Search{
		Selection: store.Selection{Tool: tool}, Span: store.Span{From: since, To: until}, Origins: true,
		Want: func(c *store.Call) bool { return c.ReplayOf != "" },
	}
	for e, err := range log.store.History(ctx, replays) {
		if err != nil {
			return err
		}
		if m := markOf(e.Last, effect); m != 0 {
			all.marks[chainOf(e.Origin, tool, e.Call.Scope)] |= m
		}
	}
	return nil
}

func markOf(last *store.Event, effect protocol.Effect) mark {
	switch status, kind := outcome(last); {
	case status == protocol.StatusOK:
		return succeeded
	case status == protocol.StatusPending, mayHaveActed(kind, effect):
		return unsettled
	}
	return 0
}
