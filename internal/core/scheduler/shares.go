package scheduler

import (
	"cmp"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// headStart puts a newcomer before the owners that were served within this time. Without a bound,
	// a steady flow of newcomers would starve a backlog.
	headStart = 30 * time.Second
	// probing is how long after a cool-off a scope gets one call at a time, in case it is told to slow down again.
	probing = time.Second
	// paceSlack is how much of a rate that went unused can be made up for, as timers are late.
	paceSlack = 10 * time.Millisecond
)

// share is how one owner of calls stands: a scope among scopes, or a run within its scope.
type share struct {
	// count is its calls on the board, and out the released ones among them.
	count, out      int
	arrived, served time.Time
}

// compare puts first the owner with the fewest calls out, and of equals the one served longest ago.
func (s *share) compare(other *share) int {
	return cmp.Or(s.out-other.out, s.turn().Compare(other.turn()))
}

// turn gives a newcomer with few calls more of a head start than one with many.
func (s *share) turn() time.Time {
	if s.served.IsZero() {
		return s.arrived.Add(-headStart - headStart/time.Duration(max(s.count, 1)))
	}
	return s.served
}

// pace spaces releases evenly.
type pace struct {
	next     time.Time
	interval time.Duration
}

func (p *pace) spend(rate protocol.Rate, now time.Time) {
	if p.interval = 0; rate.Count > 0 {
		p.interval = (rate.Per-1)/time.Duration(rate.Count) + 1
		if now.Sub(p.next) > paceSlack {
			p.next = now
		}
		p.next = p.next.Add(p.interval)
	}
}

// toolQueue is one tool's calls.
type toolQueue struct {
	name    string
	scopes  map[string]*scopeQueue
	delayed heapOf[*entry]
	// ready has the scopes that may have a call to release, and resting those that time alone will change.
	ready, resting heapOf[*scopeQueue]
	pace           pace
	// paced says that the tool's rate, and not a lack of slots, last held calls back.
	paced bool
	// out counts the released calls, and freed those that have stopped being so, until its feeder takes note.
	out, freed int
	// served orders releases that fall in one instant.
	served time.Time
	// changed gets a signal when a call may have become releasable.
	changed chan struct{}
}

type scopeQueue struct {
	inHeap
	// restsUntil is set while it is in its tool's resting heap.
	restsUntil time.Time
	share
	name string
	tool *toolQueue
	runs map[runID]*runQueue
	// eligible has the runs that have a call to release.
	eligible   heapOf[*runQueue]
	pace       pace
	quietUntil time.Time
}

// runID sets a run's calls of each priority apart. A lower rank goes first.
type runID struct {
	run  string
	rank int
}

type runQueue struct {
	inHeap
	share
	id    runID
	scope *scopeQueue
	calls heapOf[*entry]
}

func newToolQueue(name string) *toolQueue {
	byDelay := func(a, b *entry) bool { return a.delay.Until.Before(b.delay.Until) }
	byRest := func(a, b *scopeQueue) bool { return a.restsUntil.Before(b.restsUntil) }
	return &toolQueue{
		name: name, scopes: map[string]*scopeQueue{}, changed: make(chan struct{}, 1),
		delayed: heapOf[*entry]{less: byDelay}, ready: heapOf[*scopeQueue]{less: (*scopeQueue).before}, resting: heapOf[*scopeQueue]{less: byRest},
	}
}

func byPlace(a, b *entry) bool { return a.place < b.place }

func byShare(a, b *runQueue) bool {
	return cmp.Or(a.id.rank-b.id.rank, a.compare(&b.share), cmp.Compare(a.calls.top().place, b.calls.top().place)) < 0
}

func (q *toolQueue) scope(name string, now time.Time) *scopeQueue {
	if q.scopes[name] == nil {
		q.scopes[name] = &scopeQueue{share: share{arrived: now}, name: name, tool: q, runs: map[runID]*runQueue{}, eligible: heapOf[*runQueue]{less: byShare}}
	}
	return q.scopes[name]
}

// join counts a new call, and returns its run.
func (q *toolQueue) join(scopeName, run string, priority protocol.Priority, now time.Time) *runQueue {
	scope, id := q.scope(scopeName, now), runID{run: run}
	switch priority {
	case protocol.PriorityHigh:
		id.rank = -1
	case protocol.PriorityLow:
		id.rank = 1
	}
	if scope.runs[id] == nil {
		scope.runs[id] = &runQueue{share: share{arrived: now}, id: id, scope: scope, calls: heapOf[*entry]{less: byPlace}}
	}
	r := scope.runs[id]
	r.count++
	scope.count++
	r.reorder()
	return r
}

// quit undoes join.
func (r *runQueue) quit() {
	r.scope.count--
	if r.count--; r.count == 0 {
		delete(r.scope.runs, r.id)
	}
	r.reorder()
}

// reorder follows any change to a run.
func (r *runQueue) reorder() {
	if r.calls.Len() > 0 {
		r.scope.eligible.put(r)
	} else {
		r.scope.eligible.drop(r)
	}
	r.scope.reorder()
}

// reorder follows any change to a scope. One with no calls is remembered for as long as its rate or cool-off holds.
func (s *scopeQueue) reorder() {
	if !s.restsUntil.IsZero() {
		s.tool.resting.drop(s)
		s.restsUntil = time.Time{}
	}
	switch {
	case s.eligible.Len() > 0:
		s.tool.ready.put(s)
	case s.count == 0:
		s.rest(later(s.pace.next, s.quietUntil.Add(probing)))
	default:
		s.tool.ready.drop(s)
	}
}

// rest passes a scope over until it next changes, or until a time, unless that is zero.
func (s *scopeQueue) rest(until time.Time) {
	s.tool.ready.drop(s)
	if s.restsUntil = until; !until.IsZero() {
		s.tool.resting.put(s)
	}
}

// serve counts a release.
func (r *runQueue) serve(spec protocol.ToolSpec, now time.Time) {
	scope, tool := r.scope, r.scope.tool
	tool.served = later(now, tool.served.Add(1))
	r.out, r.served = r.out+1, tool.served
	scope.out, scope.served = scope.out+1, tool.served
	scope.pace.spend(spec.ScopeRate, now)
	tool.out++
	tool.pace.spend(spec.Rate, now)
	r.reorder()
}

func (s *scopeQueue) refund() {
	s.pace.next = s.pace.next.Add(-s.pace.interval)
	s.tool.pace.next = s.tool.pace.next.Add(-s.tool.pace.interval)
}

// barred returns why none of a scope's calls may be released now, and when that ends if time alone ends it.
func (s *scopeQueue) barred(spec protocol.ToolSpec, now time.Time) (protocol.Reason, time.Time) {
	switch probed := s.quietUntil.Add(probing); {
	case now.Before(s.quietUntil):
		return protocol.WaitsForCoolOff, s.quietUntil
	case s.out > 0 && now.Before(probed):
		return protocol.WaitsForCoolOff, probed
	case spec.ScopeConcurrency > 0 && s.out >= spec.ScopeConcurrency:
		return protocol.WaitsForScopeConcurrency, time.Time{}
	case spec.ScopeRate.Count > 0 && now.Before(s.pace.next):
		return protocol.WaitsForScopeRate, s.pace.next
	}
	return "", time.Time{}
}

// next returns the call whose turn it is, if the tool had room and no rate, and when time alone may bring another.
func (q *toolQueue) next(spec protocol.ToolSpec, now time.Time) (next *entry, due time.Time) {
	for q.delayed.Len() > 0 && !now.Before(q.delayed.top().delay.Until) {
		e := q.delayed.top()
		q.delayed.drop(e)
		e.state = eligible
		e.run.calls.put(e)
		e.run.reorder()
	}
	for q.resting.Len() > 0 && !now.Before(q.resting.top().restsUntil) {
		if scope := q.resting.top(); scope.count > 0 {
			scope.reorder()
		} else {
			q.resting.drop(scope)
			delete(q.scopes, scope.name)
		}
	}
	for q.ready.Len() > 0 && next == nil {
		scope := q.ready.top()
		if why, until := scope.barred(spec, now); why != "" {
			scope.rest(until)
		} else {
			next = scope.eligible.top().calls.top()
		}
	}
	if q.delayed.Len() > 0 {
		due = q.delayed.top().delay.Until
	}
	if q.resting.Len() > 0 {
		due = sooner(due, q.resting.top().restsUntil)
	}
	return next, due
}

func (s *scopeQueue) before(other *scopeQueue) bool {
	mine, theirs := s.eligible.top(), other.eligible.top()
	return cmp.Or(mine.id.rank-theirs.id.rank, s.compare(&other.share), cmp.Compare(mine.calls.top().place, theirs.calls.top().place)) < 0
}

// take marks up to room calls as out. more says that others wait for nothing but room or the tool's rate.
func (b *board) take(q *toolQueue, spec protocol.ToolSpec, room int, now time.Time) (taken []*entry, more bool, due time.Time) {
	for {
		e, due := q.next(spec, now)
		switch {
		case e == nil:
			return taken, false, due
		case now.Before(q.pace.next):
			q.paced = true
			return taken, true, sooner(due, q.pace.next)
		case len(taken) >= room:
			q.paced = q.paced && now.Sub(q.pace.next) < time.Second
			return taken, true, due
		}
		b.markOut(e, spec, now)
		e.releasing = true
		taken = append(taken, e)
	}
}
