package store

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Plan lists some calls and runs that are being erased. A call must go before its events, or it would run again,
// but only the call names its scope. So the plan is stored first and removed last, and a later erase can finish it.
type Plan struct {
	header
	Calls []PlannedCall `json:"calls,omitempty"`
	Runs  []PlannedRun  `json:"runs,omitempty"`
	// Through has the last sequence of each stream when the plan was made. What came later belongs to whoever took an id next.
	Through map[stream]uint64 `json:"through"`

	seq uint64
}

// PlannedCall is a call that has its result, and is a lease old.
type PlannedCall struct {
	Key   protocol.Key `json:"key"`
	Nonce string       `json:"nonce"`
}

// PlannedRun is an agent's run whose last step is a cancel that holds nothing, and whose calls are gone.
type PlannedRun struct {
	ID     string `json:"id"`
	Nonce  string `json:"nonce"`
	Thread string `json:"thread,omitempty"`
}

// ScopeHash stands for a scope in what is stored. It is empty for no scope.
func ScopeHash(scope string) string {
	if scope == "" {
		return ""
	}
	return fmt.Sprintf("%.16x", sha256.Sum256([]byte(scope)))
}

// The subject lies among those of runs, under an id that no run has.
func (s *link) planSubject(scope string) string { return s.runSubject("~erasing", ScopeHash(scope)) }

// Ends returns the sequences of the newest call and of the newest message of any run. A run that made one of those calls is among those runs.
func (s Erasure) Ends(ctx context.Context) (lastCall, lastRun uint64, err error) {
	if lastCall, err = s.store.Calls.End(ctx); err != nil {
		return 0, 0, err
	}
	state, err := s.state(ctx, runs, "")
	return lastCall, state.Last, err
}

// Save stores a plan.
func (s Erasure) Save(ctx context.Context, scope string, p *Plan) error {
	p.Through = map[stream]uint64{}
	for _, of := range []stream{events, blobs, runs} {
		state, err := s.state(ctx, of, "")
		if err != nil {
			return err
		}
		p.Through[of] = state.Last
	}
	data, err := encodeValue("the plan of an erase", p, s.messageBytes())
	if err != nil {
		return err
	}
	return s.put(ctx, s.planSubject(scope), data)
}

// Plans yields a scope's stored plans, the oldest first.
func (s Erasure) Plans(ctx context.Context, scope string) iter.Seq2[*Plan, error] {
	return seqs.Map(s.matching(ctx, runs, s.planSubject(scope), math.MaxUint64), func(msg message) (*Plan, error) {
		p := &Plan{seq: msg.Seq}
		return p, decode(msg.Data, p)
	})
}

// CarryOut erases what a stored plan lists, and then the plan. It adds to erased as it goes.
func (s Erasure) CarryOut(ctx context.Context, p *Plan, erased *protocol.Erased) error {
	batches := map[string]bool{}
	for _, c := range p.Calls {
		batches[c.Key.Run()] = true
		if err := s.eraseCopies(ctx, c, erased); err != nil {
			return err
		}
	}
	for _, c := range p.Calls {
		if err := s.eraseLog(ctx, p, c, erased); err != nil {
			return err
		}
	}
	for batch := range batches {
		if err := s.eraseCancellation(ctx, batch, p.Through[events], erased); err != nil {
			return err
		}
	}
	for _, run := range p.Runs {
		if err := s.eraseRun(ctx, p, run, erased); err != nil {
			return err
		}
	}
	_, err := s.overwrite(ctx, runs, p.seq)
	return err
}

// eraseCopies goes from the newest copy to the first message. A copy is conditional on the one before, so none can follow.
func (s Erasure) eraseCopies(ctx context.Context, planned PlannedCall, erased *protocol.Erased) error {
	for counted := false; ; {
		c, err := s.store.Calls.Outline(ctx, planned.Key)
		if err != nil || c.Nonce != planned.Nonce {
			return unless(err, ErrNotFound)
		}
		found, err := s.overwrite(ctx, calls, c.Seq)
		if err != nil {
			return err
		}
		if found && !counted {
			counted = true
			erased.Calls++
		}
	}
}

// eraseLog erases the events, notes and bodies of a call that is gone.
func (s Erasure) eraseLog(ctx context.Context, p *Plan, c PlannedCall, erased *protocol.Erased) error {
	if err := s.endNewcomer(ctx, c); err != nil {
		return err
	}
	own := func(msg message) bool {
		return msg.Seq <= p.Through[events] || gjson.GetBytes(msg.Data, "nonce").Str == c.Nonce
	}
	return s.eraseParts(ctx,
		part{blobs, s.prefix + "blob." + string(c.Key) + ".>", p.Through[blobs], nil, &erased.Chunks},
		part{events, s.noteSubject(c.Key), math.MaxUint64, own, &erased.Notes},
		part{events, s.eventSubject(c.Key), math.MaxUint64, own, &erased.Events},
	)
}

// endNewcomer stores the result of a call that has taken an erased call's key while its log was still there.
// Its caller has been told that it was not run, and only that log keeps it from running.
func (s Erasure) endNewcomer(ctx context.Context, old PlannedCall) error {
	c, err := s.store.Calls.Outline(ctx, old.Key)
	if err != nil {
		return unless(err, ErrNotFound)
	}
	msg, err := s.get(ctx, events, query{Last: s.eventSubject(c.Key)})
	if err != nil || gjson.GetBytes(msg.Data, "nonce").Str != old.Nonce {
		return unless(err, ErrNotFound)
	}
	_, err = s.store.Events.Append(ctx, c, &Event{Seq: msg.Seq}, keyTaken(c).Event)
	return unless(err, ErrLost)
}

// eraseCancellation erases a batch's cancellation, once it has no call or receipt left to stand for.
func (s Erasure) eraseCancellation(ctx context.Context, batch string, through uint64, erased *protocol.Erased) error {
	if newest, err := s.store.Calls.Newest(ctx, Selection{Run: batch}); err != nil || newest > 0 {
		return err
	}
	if receipt, err := s.store.Receipts.Get(ctx, Page{Run: batch}); err != nil || receipt != nil {
		return err
	}
	return s.eraseParts(ctx, part{events, s.cancellationSubject(batch), through, nil, &erased.Notes})
}

// eraseRun keeps a run's last step until its start has gone, or it would be resumed from its beginning.
func (s Erasure) eraseRun(ctx context.Context, p *Plan, run PlannedRun, erased *protocol.Erased) error {
	head := &Run{Thread: run.Thread, Nonce: run.Nonce}
	exchange := part{runs, s.prefix + exchangeOwner(head) + ".>", math.MaxUint64, nil, &erased.Steps}
	if err := s.eraseParts(ctx, exchange); err != nil {
		return err
	}
	if err := s.eraseLinks(ctx, run, p.Through[runs], erased); err != nil {
		return err
	}
	last, err := s.store.Runs.LastStep(ctx, run.ID)
	if err != nil {
		return err
	}
	notLast := func(msg message) bool { return msg.Seq != last.Seq }
	err = s.eraseParts(ctx,
		part{runs, s.runSubject(run.ID, "log"), p.Through[runs], notLast, &erased.Steps},
		part{runs, s.runSubject(run.ID, "head"), p.Through[runs], nil, &erased.Runs},
		part{runs, s.runSubject(run.ID, "log"), p.Through[runs], nil, &erased.Steps},
		part{runs, s.runSubject(run.ID, "blob.>"), p.Through[runs], nil, &erased.Chunks},
		part{runs, s.runSubject(run.ID, "forks.>"), p.Through[runs], nil, &erased.Steps},
		// What is left of its calls that were trimmed:
		part{blobs, s.receiptSubject(Page{Run: run.ID}), p.Through[blobs], nil, &erased.Receipts},
		part{blobs, s.prefix + "blob." + run.ID + ".>", p.Through[blobs], s.hasNoCall(ctx), &erased.Chunks},
		part{events, s.prefix + "note." + run.ID + ".>", p.Through[events], s.hasNoCall(ctx), &erased.Notes},
		part{events, s.prefix + "event." + run.ID + ".>", p.Through[events], s.hasNoCall(ctx), &erased.Events},
		exchange, // again, as the thread's next run may have stored it meanwhile
	)
	if err != nil {
		return err
	}
	return s.eraseSummaries(ctx, head, erased)
}

// eraseSummaries erases every summary of the conversation of a run that is gone.
func (s Erasure) eraseSummaries(ctx context.Context, r *Run, erased *protocol.Erased) (err error) {
	through := uint64(math.MaxUint64)
	if r.Thread != "" {
		if _, err = s.store.Runs.LastLink(ctx, r.Thread); err == nil { // other runs are left in it
			through, err = s.store.Runs.fenceSummaries(ctx, r)
		}
	}
	if unless(err, ErrNotFound) != nil {
		return err
	}
	return s.eraseParts(ctx, part{runs, s.prefix + summaryOwner(r) + ".>", through, nil, &erased.Steps})
}

// hasNoCall picks the events, notes and chunks under whose key no call is known to be stored.
func (s Erasure) hasNoCall(ctx context.Context) func(message) bool {
	return func(msg message) bool {
		tokens := strings.Split(strings.TrimPrefix(msg.Subject, s.prefix), ".")
		if len(tokens) < 4 { // it is about the whole run
			return true
		}
		_, err := s.get(ctx, calls, query{Last: s.anyCall(protocol.Key(strings.Join(tokens[1:4], ".")))})
		return errors.Is(err, ErrNotFound)
	}
}

// eraseLinks takes a run out of its thread. If no other run is left in it, the links of deleted runs go too.
func (s Erasure) eraseLinks(ctx context.Context, run PlannedRun, through uint64, erased *protocol.Erased) error {
	if run.Thread == "" {
		return nil
	}
	links, err := s.store.Runs.Thread(ctx, run.Thread)
	if err != nil {
		return err
	}
	shared := false
	for i := len(links) - 1; i >= 0 && !shared; i-- {
		head, err := s.get(ctx, runs, query{Last: s.runSubject(links[i].Run, "head")})
		if unless(err, ErrNotFound) != nil {
			return err
		}
		shared = links[i].Nonce != run.Nonce && gjson.GetBytes(head.Data, "nonce").Str == links[i].Nonce
	}
	return s.eraseParts(ctx, part{runs, s.prefix + "thread." + run.Thread, through, func(msg message) bool {
		return !shared || gjson.GetBytes(msg.Data, "nonce").Str == run.Nonce
	}, &erased.ThreadLinks})
}

// Receipts erases the receipts that stand only for a scope's calls, with their batches' cancellations.
func (s Erasure) Receipts(ctx context.Context, scope string, erased *protocol.Erased) error {
	for msg, err := range s.matching(ctx, blobs, s.prefix+"blob.*.receipt.*", math.MaxUint64) {
		if err != nil {
			return err
		}
		if gjson.GetBytes(msg.Data, "scope_hash").Str != ScopeHash(scope) {
			continue
		}
		batch, _, _ := strings.Cut(strings.TrimPrefix(msg.Subject, s.prefix+"blob."), ".")
		newest, err := s.store.Calls.Newest(ctx, Selection{Run: batch})
		if err == nil && newest == 0 { // first, as only the receipt leads to it
			err = s.eraseParts(ctx, part{events, s.cancellationSubject(batch), math.MaxUint64, nil, &erased.Notes})
		}
		if err == nil {
			err = s.eraseParts(ctx, part{blobs, msg.Subject, msg.Seq, nil, &erased.Receipts})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Token revokes a token, and reports whether there was one.
func (s Erasure) Token(ctx context.Context, name string) (bool, error) {
	n, err := s.overwriteAll(ctx, runs, s.tokenSubject(name, "*"), math.MaxUint64, nil)
	return n > 0, err
}

// SessionOwner forgets where a session lived, so that a later call starts a new one and is not told of a loss.
func (s Erasure) SessionOwner(ctx context.Context, scope, kind, name string) error {
	owner, err := s.store.Sessions.Owner(ctx, scope, kind, name)
	if err == nil && owner.seq > 0 {
		_, err = s.overwriteAll(ctx, runs, owner.subject, owner.seq, nil)
	}
	return err
}

// part is the arguments of one overwriteAll, and where to count what it erases.
type part struct {
	stream  stream
	filter  string
	through uint64
	pick    func(message) bool
	count   *int
}

func (s Erasure) eraseParts(ctx context.Context, parts ...part) error {
	for _, p := range parts {
		n, err := s.overwriteAll(ctx, p.stream, p.filter, p.through, p.pick)
		if *p.count += n; err != nil {
			return err
		}
	}
	return context.Cause(ctx) // a pick that was cut short has passed over its message
}
