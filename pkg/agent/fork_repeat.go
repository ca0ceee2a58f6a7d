package agent

import (
	"context"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// sharedRead is how long one read of the forks' calls serves a turn. Its calls are submitted in order, so each would otherwise wait for all earlier reads.
const sharedRead = 50 * time.Millisecond

// forkCalls is what one turn has last read of the calls of its run's forks.
type forkCalls struct {
	mu    sync.Mutex
	at    time.Time
	noted []*store.ForkCall
}

func (f *forkCalls) read(ctx context.Context, st *store.Store, head *store.Run) ([]*store.ForkCall, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if time.Since(f.at) > sharedRead {
		noted, err := seqs.Collect(nil, st.Runs.ForkCalls(ctx, head))
		if err != nil {
			return nil, err
		}
		f.at, f.noted = time.Now(), noted
	}
	return f.noted, nil
}

// guardRepeat keeps a run from repeating unasked what its forks have done. A fork notes each call that may have an effect
// before it submits it, and any other run gets the key of a noted call that its own may repeat, or "".
// A fork need not look, since it holds all such calls.
func (c *call) guardRepeat(made protocol.Call) (protocol.Key, error) {
	head := c.rec.head
	switch {
	case c.store.Known().Tools[made.Name].Effect == protocol.ReadOnly:
		return "", nil
	case head.Fork != nil:
		return "", c.store.Runs.NoteForkCall(c.turnCtx, head, made)
	}
	all, err := c.place.line.forks.read(c.turnCtx, c.store, head)
	if err != nil {
		return "", err
	}
	for _, noted := range all {
		if same, err := c.mayRepeat(made, noted); same || err != nil {
			return noted.Key, err
		}
	}
	return "", nil
}

// mayRepeat reports whether a fork's call equals made, and has run or may yet. Of one that the pool lacks, only the tool is known.
func (c *call) mayRepeat(made protocol.Call, noted *store.ForkCall) (bool, error) {
	if noted.Name != made.Name {
		return false, nil
	}
	stored, err := c.store.Calls.Get(c.turnCtx, noted.Key)
	if err != nil {
		return true, unlessGone(err)
	}
	if fork, err := c.store.Runs.Get(c.turnCtx, noted.Key.Run()); err != nil || fork.Nonce != noted.ForkNonce { // its id may have been used again
		return true, unlessGone(err)
	}
	spec := c.store.Known().Tools[made.Name]
	want := c.dispatcher.ComparableArgs(spec, made.Args)
	if want != c.dispatcher.ComparableArgs(spec, stored.AskedArgs()) && want != c.dispatcher.ComparableArgs(spec, stored.Args) {
		return false, nil
	}
	last, err := c.store.Events.Current(c.turnCtx, stored)
	if err != nil || !last.Finished() {
		return true, unlessGone(err)
	}
	r := last.Result
	return r.Error == nil || r.Attempts > 0 || r.Error.Kind == protocol.KindOutcomeUnknown, nil
}

func unlessGone(err error) error {
	if isGone(err) {
		return nil
	}
	return err
}
