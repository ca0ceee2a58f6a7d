package janitor

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// trim removes what is past its retention, and finished calls of any age if the pool is crowded.
// Those go in two steps, a lease apart: their receipts are stored, and then they are cut.
func (p *pass) trim(ctx context.Context) (err error) {
	before := p.extent
	expiry := p.expireIfDue(ctx) // its failure must not leave a crowded pool untrimmed
	defer func() { err = errors.Join(expiry, err) }()
	if err := p.cutPlanned(ctx); err != nil {
		return err
	}
	if p.extent, err = p.store.Retention.Extent(ctx); err != nil {
		return err
	}
	pressure := Pressure(p.extent, p.settings.MaxBytes)
	if p.outOfSpace && p.extent.Bytes > before.Bytes-before.Bytes/10 {
		pressure = max(pressure, Full)
	}
	calls := p.planned() + p.owedReceipts
	if pressure >= Crowded {
		calls = max(calls, int(float64(p.extent.Calls)*(1-roomy/pressure))+1)
	}
	if err := p.plan(ctx, calls); err != nil {
		return err
	}
	p.upkeep.Full = p.whatFills()
	return nil
}

// planned counts the calls that the planned cuts will take.
func (p *pass) planned() (calls int) {
	for _, cut := range p.upkeep.Cuts {
		calls += cut.Calls
	}
	return calls
}

// plan adds cuts until they take so many calls, or all that have finished.
func (p *pass) plan(ctx context.Context, calls int) error {
	for p.planned() < calls {
		from := uint64(0)
		if n := len(p.upkeep.Cuts); n > 0 {
			from = p.upkeep.Cuts[n-1].Events + 1
		}
		s, err := p.read(ctx, from, min(calls-p.planned(), stretchCalls), through(p.extent.End.Events))
		if err != nil || s.gain() == 0 && (p.owedReceipts == 0 || s.through == 0) {
			return err
		}
		receipts, err := p.receiptsFor(ctx, s)
		if err != nil {
			return err
		}
		p.noteTrimmed(s.until) // which is saved with the receipts, and so before the cut can be made
		if err := p.storeReceipts(ctx, receipts); err != nil {
			return err
		}
		// A result stays for a lease, and a receipt is there for one before its calls go.
		cut := store.Cut{Events: s.through, Calls: s.gain(), Due: s.until.Add(p.settings.Lease)}
		if len(receipts) > 0 {
			cut.Due = p.store.Now().Add(p.settings.Lease)
		}
		p.upkeep.Cuts = append(slices.Clip(p.upkeep.Cuts), cut)
		if err := p.save(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (p *pass) cutPlanned(ctx context.Context) error {
	for len(p.upkeep.Cuts) > 0 && p.store.Now().After(p.upkeep.Cuts[0].Due) {
		s, err := p.read(ctx, 0, -1, through(p.upkeep.Cuts[0].Events))
		if err == nil {
			err = p.cut(ctx, s, s.until)
		}
		if err != nil {
			return err
		}
		p.upkeep.Cuts = p.upkeep.Cuts[1:]
	}
	return nil
}

// noteTrimmed tells resumed runs, once it is saved, that their calls may be gone.
func (p *pass) noteTrimmed(until time.Time) {
	if until.After(p.upkeep.Trimmed) {
		p.upkeep.Trimmed = until
	}
}

// receiptsFor returns the receipts for the calls of a stretch, save those whose ids are known to be random.
func (p *pass) receiptsFor(ctx context.Context, s *stretch) (map[store.Page]*store.Receipt, error) {
	receipts := map[store.Page]*store.Receipt{}
	if p.catalog.Format < 2 {
		return receipts, nil
	}
	chosen, scopes := maps.Clone(s.finished), map[protocol.Key]string{}
	for key := range s.open { // one that has no call was shed
		chosen[key] = store.EventMark{Time: s.until}
	}
	for c, err := range p.store.Retention.Calls(ctx) {
		if err != nil {
			return nil, err
		}
		if c.Time.After(s.until.Add(p.settings.Lease)) {
			break
		}
		if _, open := s.open[c.Key]; open || s.has(c.Key) && !c.Chosen() {
			delete(chosen, c.Key)
		} else if s.has(c.Key) {
			scopes[c.Key] = c.Scope()
		}
	}
	receipt := func(page store.Page) *store.Receipt {
		if receipts[page] == nil {
			receipts[page] = &store.Receipt{}
		}
		return receipts[page]
	}
	for _, key := range slices.SortedFunc(maps.Keys(chosen), protocol.Key.Compare) {
		receipt(store.PageOf(key)).Add(key, chosen[key].Time, scopes[key])
	}
	for _, run := range s.cancelled {
		first := receipt(store.Page{Run: run})
		first.Cancelled, first.Finished = true, s.until
	}
	return receipts, nil
}

// storeReceipts also saves the upkeep record with their tally, without which callers do not look for any.
func (p *pass) storeReceipts(ctx context.Context, receipts map[store.Page]*store.Receipt) error {
	if len(receipts) == 0 {
		return p.save(ctx)
	}
	var bytes atomic.Int64
	stored := make(map[store.Page]*atomic.Bool, len(receipts))
	for page := range receipts {
		stored[page] = new(atomic.Bool)
	}
	err := p.withRoom(ctx, func() error {
		return each(ctx, receipts, func(ctx context.Context, page store.Page, receipt *store.Receipt) error {
			if stored[page].Load() {
				return nil
			}
			size, err := p.store.Receipts.Save(ctx, page, receipt)
			if err == nil {
				stored[page].Store(true)
				bytes.Add(size)
			}
			return err
		})
	})
	now, tallies := p.store.Now(), slices.Clone(p.upkeep.Receipts)
	if n := len(tallies); n == 0 || now.Sub(tallies[n-1].From) > p.settings.Retention/expiries {
		tallies = append(tallies, store.Tally{From: now})
	}
	newest := &tallies[len(tallies)-1]
	newest.Until, newest.Bytes = now, newest.Bytes+bytes.Load()
	p.upkeep.Receipts = tallies
	return errors.Join(err, p.save(ctx))
}
