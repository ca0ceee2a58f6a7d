package chaos

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Rule is a way in which a call can break a promise.
type Rule string

// The rules.
const (
	NoResult           Rule = "a call lacks a result"
	TwoResults         Rule = "a call has two results"
	Misdelivered       Rule = "a result came under another call's place or id"
	AfterResult        Rule = "a call's log goes on after its result"
	Unadmitted         Rule = "a tool ran with no try of its own"
	RepeatedEffect     Rule = "a side effect was repeated"
	HiddenEffect       Rule = "a side effect ran, yet was reported cancelled or failed"
	AfterCancel        Rule = "a call began in a slot that its batch's cancel had freed"
	FalseSuccess       Rule = "a success is not in the ledger"
	UnexplainedUnknown Rule = "an outcome_unknown matches no try that a fault or a cancel hit"
	UnexplainedError   Rule = "a call failed, though it was not cancelled, no new demand for approval overtook it, and faults had not used up its tries"
	UnexplainedRetry   Rule = "a try was given up, though no fault hit it"
	Unapproved         Rule = "a call ran without an approval that a live worker demanded"
	FalselyForgotten   Rule = "a result was said to be gone, though its call had not finished and been trimmed"
	Stranded           Rule = "a call was stranded: it did not finish in a lull"
	OutOfOrder         Rule = "a call began before an earlier one of its key"
	Overlapped         Rule = "a call began while an earlier one of its key ran"
	ForeignState       Rule = "a call ran on the state of another scope or name"
	SilentLoss         Rule = "a session's state changed, and no call was told"
	UnexplainedLoss    Rule = "a session was lost, though it was not idle and no fault, deploy or cancel hit it"
	WrongCheckpoint    Rule = "a try did not start from the last checkpoint"
	RanAfterParking    Rule = "a parked call was tried again"
	WrongCallback      Rule = "a call did not end with its own callback, once"
)

// Violation is a rule that a call broke.
type Violation struct {
	Key  protocol.Key
	Rule Rule
}

// Check holds every call's results against the ledger and the faults. Violations come in call order.
func Check(record Record) []Violation {
	answers := map[string]Execution{}
	for _, h := range record.Calls {
		for _, e := range h.effects() {
			answers[e.Stamp] = e
		}
	}
	freed, demands := slotsFreed(record), untilStruck(record.Demands, record.Strikes)
	lines := linesOf(record)
	var violations []Violation
	for _, key := range slices.SortedFunc(maps.Keys(record.Calls), protocol.Key.Compare) {
		c := checked{
			History: record.Calls[key].withoutLateLog(record), key: key,
			strikes: record.Strikes, demands: demands, lastTrim: record.lastTrim(), answers: answers, freed: freed,
			lulls: record.Lulls, drains: record.Drains, sessionIdle: record.SessionIdle, line: lines[record.Calls[key].serialKey()],
		}
		for _, rule := range c.broken() {
			violations = append(violations, Violation{key, rule})
		}
	}
	return violations
}

// checked is one call, and what else bears on it.
type checked struct {
	*History
	key         protocol.Key
	strikes     []Strike
	demands     []Demand
	lastTrim    time.Time
	answers     map[string]Execution // by stamp
	freed       map[seat]time.Time
	lulls       []time.Time
	drains      map[string]time.Time
	line        []checked // the calls that have its key
	sessionIdle time.Duration
}

// seat is a batch on a worker.
type seat struct{ run, worker string }

// slotsFreed returns when the cancel of a whole batch first stopped one of its tries on each worker.
func slotsFreed(record Record) map[seat]time.Time {
	freed := map[seat]time.Time{}
	for key, h := range record.Calls {
		h = h.withoutLateLog(record)
		tries, stored := h.tries(), h.stored()
		if !h.WithBatch || h.parked() || len(tries) == 0 || len(stored) == 0 || !strings.Contains(stored[0].Content, "its run was cancelled") {
			continue
		}
		at, end := seat{key.Run(), tries[len(tries)-1].worker}, h.Events[len(h.Events)-1].Time
		if first, found := freed[at]; !found || end.Before(first) {
			freed[at] = end
		}
	}
	return freed
}

// beganAfterCancel excuses a worker that a fault kept from hearing of the cancel.
func (c checked) beganAfterCancel(t try) bool {
	freed, found := c.freed[seat{c.key.Run(), t.worker}]
	return found && c.ran(t) && t.from.After(freed) && !c.hit(try{worker: t.worker, from: c.Cancelled, until: t.from})
}

func (c checked) broken() (rules []Rule) {
	flag := func(rule Rule, broken bool) {
		if broken {
			rules = append(rules, rule)
		}
	}
	stored, tries := c.stored(), c.tries()
	flag(NoResult, len(stored) == 0 || !c.answered())
	flag(Unadmitted, !c.admitted(tries))
	flag(RepeatedEffect, hasSideEffects(c.Call.Name) && len(c.effects()) > 1)
	flag(AfterCancel, slices.ContainsFunc(tries, c.beganAfterCancel))
	flag(Unapproved, slices.ContainsFunc(tries, c.ranUnapproved))
	flag(FalselyForgotten, c.forgottenTooSoon())
	flag(Stranded, c.stranded())
	flag(OutOfOrder, c.outOfOrder())
	flag(Overlapped, c.overlapped())
	flag(ForeignState, c.ranOnForeignState())
	flag(SilentLoss, c.stateChangedInSilence())
	flag(WrongCheckpoint, slices.ContainsFunc(c.Ledger, c.resumedWrongly))
	flag(RanAfterParking, c.ranAfterParking())
	if len(stored) == 0 {
		return rules
	}
	result, end := stored[0], c.Events[len(c.Events)-1]
	differs := func(other protocol.Result) bool { return !reflect.DeepEqual(other, result) }
	flag(TwoResults, len(stored) > 1 || slices.ContainsFunc(slices.Concat(c.Seen, c.CancelSaw), differs))
	flag(Misdelivered, result.Key != c.key || result.ToolCallID != c.Call.ID || result.Name != c.Call.Name)
	flag(AfterResult, end.Type != protocol.EventFinished)

	cancelled := !c.Cancelled.IsZero() && !c.Cancelled.After(end.Time)
	unexplained := func(t try) bool { return !c.declined(t) && !c.hit(t) }
	flag(UnexplainedRetry, slices.ContainsFunc(tries[:max(len(tries)-1, 0)], unexplained))
	flag(WrongCallback, c.endedAgainstCallbacks(result, cancelled))
	switch {
	case result.Status == protocol.StatusOK:
		flag(FalseSuccess, !c.inLedger(result))
	case kindOf(result) == protocol.KindOutcomeUnknown:
		flag(UnexplainedUnknown, !hasSideEffects(c.Call.Name) || len(tries) == 0 || !cancelled && !c.hit(tries[len(tries)-1]))
	default:
		flag(HiddenEffect, hasSideEffects(c.Call.Name) && len(c.effects()) > 0)
		if kindOf(result) == protocol.KindSessionLost && inSession(c.Call.Name) {
			flag(UnexplainedLoss, !c.lossExplained(result, end.Time))
			break
		}
		usedUp := kindOf(result) == protocol.KindUnavailable && len(tries) == maxTries && c.hit(tries[maxTries-1])
		overtaken := kindOf(result) == protocol.KindDenied && c.overtaken(end.Time)
		flag(UnexplainedError, !usedUp && !overtaken && (kindOf(result) != protocol.KindCancelled || !cancelled))
	}
	return rules
}

// inLedger reports whether a success is the answer of an execution for this call or, from a cache, for an identical one.
func (c checked) inLedger(result protocol.Result) bool {
	e, found := c.answers[result.Content]
	shared := e.Tool == CachedRead && result.Cached
	return found && e.Tool == c.Call.Name && e.Args == string(c.Call.Args) && (e.Key == c.key || shared)
}

// admitted reports whether each execution has a try to itself, on the worker that claimed it.
func (c checked) admitted(tries []try) bool {
	unused := slices.Clone(tries)
	for _, e := range c.Ledger {
		i := slices.IndexFunc(unused, func(t try) bool { return t.number == e.Try && t.worker == e.Worker })
		if i < 0 {
			return false
		}
		unused = slices.Delete(unused, i, i+1)
	}
	return true
}

func (c checked) ran(t try) bool {
	return slices.ContainsFunc(c.Ledger, func(e Execution) bool { return e.Try == t.number })
}

// declined reports whether the tool itself failed the try.
func (c checked) declined(t try) bool {
	return slices.ContainsFunc(c.Ledger, func(e Execution) bool { return e.Try == t.number && e.Declined })
}

// hit reports whether the try's own worker was killed, frozen, cut off or losing packets during it. No other fault is an excuse.
func (c checked) hit(t try) bool {
	return slices.ContainsFunc(c.strikes, func(s Strike) bool {
		return s.Worker == t.worker && !s.From.After(t.until) && (s.Until.IsZero() || !s.Until.Before(t.from))
	})
}

// try lasts from a started event until the next event that is no checkpoint.
type try struct {
	number      int
	worker      string
	from, until time.Time
}

func (h *History) tries() (tries []try) {
	for i, e := range h.Events {
		if e.Type == protocol.EventStarted {
			end := min(i+1, len(h.Events)-1)
			for end < len(h.Events)-1 && h.Events[end].Type == protocol.EventCheckpoint {
				end++
			}
			tries = append(tries, try{e.Try, e.Worker, e.Time, h.Events[end].Time})
		}
	}
	return tries
}

// stored returns the results in the call's log.
func (h *History) stored() (results []protocol.Result) {
	for _, e := range h.Events {
		if isFinished(e) {
			results = append(results, *e.Result)
		}
	}
	return results
}

// effects returns the executions that did something.
func (h *History) effects() []Execution {
	return slices.DeleteFunc(slices.Clone(h.Ledger), func(e Execution) bool { return e.Declined })
}

func kindOf(result protocol.Result) protocol.Kind {
	if result.Error == nil {
		return ""
	}
	return result.Error.Kind
}
