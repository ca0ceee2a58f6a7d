package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/tidwall/gjson"
	"golang.org/x/sync/errgroup"

	ordered "github.com/toolpool-dev/toolpool/internal/core/window"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// A page is the calls whose results are read together. Pages start short, for a reader that wants few.
const shortestPage, longestPage = 64, 8192

// Outcome is a call's outline, with what a read in bulk has found of its end.
type Outcome struct {
	Call *Call
	// Finished is the outline of its finished event. Nothing follows that in a log, so it cannot be stale.
	// Nil says nothing: the call's log must then be read.
	Finished *Event
	// NoNotes says that the call is known to have none that matter, so that Finding would find nothing.
	NoNotes bool
}

// Outcomes yields the calls in order, many of them with their results. It passes over those that want,
// if it is set, refuses. calls and want run on another goroutine, a few pages ahead.
func (s Events) Outcomes(ctx context.Context, calls func(context.Context) iter.Seq2[*Call, error], want func(*Call) bool) iter.Seq2[Outcome, error] {
	reads := ordered.Work[[]Outcome, []Outcome]{
		Size:  2,
		Items: func(ctx context.Context) iter.Seq2[[]Outcome, error] { return pages(calls(ctx), want) },
		Start: func(ctx context.Context, page []Outcome) (func() ([]Outcome, error), error) {
			wait := sync.OnceValues(func() ([]Outcome, error) { return page, s.addResults(ctx, page) })
			go wait() //nolint:errcheck // the second call gets the error
			return wait, nil
		},
	}
	return func(yield func(Outcome, error) bool) {
		for page, err := range reads.InOrder(ctx) {
			if err != nil {
				yield(Outcome{}, err)
				return
			}
			for i, o := range page {
				page[i] = Outcome{} // its reader may load a large body into it
				if !yield(o, nil) {
					return
				}
			}
		}
	}
}

// pages counts unwanted calls too, so that a rare match is not held back until a page of them is found.
func pages(calls iter.Seq2[*Call, error], want func(*Call) bool) iter.Seq2[[]Outcome, error] {
	return func(yield func([]Outcome, error) bool) {
		var page []Outcome
		length, seen, bytes := shortestPage, 0, 0
		for c, err := range calls {
			if err != nil {
				_ = yield(page, nil) && yield(nil, err)
				return
			}
			if want == nil || want(c) {
				page, bytes = append(page, Outcome{Call: c}), bytes+c.size()
			}
			if seen++; seen < length && bytes < bulkBytes/2 {
				continue
			}
			if !yield(page, nil) {
				return
			}
			page, length, seen, bytes = nil, min(4*length, longestPage), 0, 0
		}
		yield(page, nil)
	}
}

// size is about the memory that the parts of a call take which its caller may make large.
func (c *Call) size() int {
	size := len(c.Args) + len(c.Asked) + len(c.ID) + len(c.Scope)
	for name, value := range c.Meta {
		size += len(name) + len(value)
	}
	return size
}

// addResults leaves a short page as it is, for its reader to ask call by call.
func (s Events) addResults(ctx context.Context, page []Outcome) error {
	if len(page) <= shortestPage {
		return nil
	}
	keys := make([]protocol.Key, len(page))
	for i, o := range page {
		keys[i] = o.Call.Key
	}
	results, err := s.gather(ctx, s.soughtResults(), keys)
	if err != nil {
		return err
	}
	failed := map[string][]*Outcome{}
	for i := range page {
		o := &page[i]
		switch o.Finished = resultOf(o.Call, results); {
		case o.Finished == nil:
		case o.Finished.Result.Error == nil:
			o.NoNotes = true
		default:
			failed[o.Call.Key.Run()] = append(failed[o.Call.Key.Run()], o)
		}
	}
	return s.ruleOutNotes(ctx, failed)
}

// ruleOutNotes asks once for each run that has several failed calls, as most runs have no notes.
func (s Events) ruleOutNotes(ctx context.Context, failed map[string][]*Outcome) error {
	var reading errgroup.Group
	reading.SetLimit(readAhead)
	for run, outcomes := range failed {
		if len(outcomes) == 1 {
			continue
		}
		reading.Go(func() error {
			if noted, err := s.hasNotes(ctx, run); noted || err != nil {
				return err
			}
			// A trim may have just taken them. It takes a call before its notes, and the earliest to finish first.
			earliest := slices.MinFunc(outcomes, func(a, b *Outcome) int { return cmp.Compare(a.Finished.Seq, b.Finished.Seq) })
			trimmed, err := s.store.Calls.Trimmed(ctx, earliest.Call)
			for _, o := range outcomes {
				o.NoNotes = !trimmed
			}
			return err
		})
	}
	return reading.Wait()
}

// Find returns, by key, many of the calls that are stored under keys: some copy of each, not always the
// newest. A key that it leaves out may have a call too. fit is about how many such keys it has room for.
func (s Calls) Find(ctx context.Context, keys []protocol.Key) (found map[protocol.Key]Outcome, fit int, _ error) {
	var copies, results map[protocol.Key]message
	var reading errgroup.Group
	reading.Go(func() (err error) { copies, err = s.gather(ctx, s.soughtCalls(), keys); return err })
	reading.Go(func() (err error) { results, err = s.gather(ctx, s.soughtResults(), keys); return err })
	if err := reading.Wait(); err != nil {
		return nil, 0, err
	}
	found, bytes := make(map[protocol.Key]Outcome, len(copies)), 1
	for key, msg := range copies {
		if c, err := s.decodeCall(msg); err == nil { // or else a read of that call alone reports it
			found[key], bytes = Outcome{Call: c, Finished: resultOf(c, results)}, bytes+len(msg.Data)+len(results[key].Data)
		}
	}
	return found, min(bulkBytes/2/(bytes/max(len(found), 1)+1)+1, longestPage), nil
}

func (s *link) soughtCalls() sought {
	return sought{in: calls, subject: s.anyCall, keyOf: func(msg message) protocol.Key {
		_, rest, _ := strings.Cut(msg.Subject[len(s.prefix)+len("call."):], ".")
		_, key, _ := strings.Cut(rest, ".")
		return protocol.Key(key)
	}}
}

func (s *link) soughtResults() sought {
	prefix := s.eventSubject("")
	return sought{in: events, subject: s.eventSubject, keyOf: func(msg message) protocol.Key {
		key, isEvent := strings.CutPrefix(msg.Subject, prefix)
		if !isEvent || gjson.GetBytes(msg.Data, "type").Str != string(protocol.EventFinished) {
			return ""
		}
		return protocol.Key(key)
	}}
}

// resultOf returns c's finished event, or nil if results have none under its key that is readable and its own.
func resultOf(c *Call, results map[protocol.Key]message) *Event {
	msg, found := results[c.Key]
	if !found {
		return nil
	}
	e, err := decodeEvent(msg)
	if err != nil || e.Nonce != c.Nonce || e.Result == nil {
		return nil
	}
	return e
}
