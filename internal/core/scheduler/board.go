package scheduler

import (
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// board holds the unfinished calls of the waiting lane. It does no I/O, reads no clock, and is not safe for concurrent use.
type board struct {
	calls map[protocol.Key]*entry
	tools map[string]*toolQueue
	// lines has the last call of each serial key.
	lines map[serialKey]*entry
	// added names the tools that are new to the board.
	added []string
}

type serialKey struct{ scope, text string }

// state is where an entry is.
type state uint8

const (
	behind   state = iota // an earlier call has its key
	delayed               // in its tool's heap, until notBefore
	eligible              // in its run's heap
	parked                // until its callback
	out                   // released
	gone
)

// entry is a call. There may be very many, so it holds little.
type entry struct {
	inHeap
	key   protocol.Key
	nonce string
	// seq is its message in the waiting lane, and place the one that first queued it.
	seq, place uint64
	queued     time.Time
	run        *runQueue
	state      state
	// releasing says that its release is under way, and releases counts those that are over.
	releasing bool
	releases  uint16
	// assigned says that it was last released to its session's host, and not into the ready lane.
	assigned bool
	// delay is nil unless the call was handed back.
	delay *store.Hold
	// line is nil unless it has a key.
	line *linePlace
	// audited is when its log was last read, and due its deadline, in Unix seconds.
	audited, due int64
}

// linePlace is a call's place among those of its key.
type linePlace struct {
	text          string
	before, after *entry
}

func newBoard() *board {
	return &board{calls: map[protocol.Key]*entry{}, tools: map[string]*toolQueue{}, lines: map[serialKey]*entry{}}
}

func (b *board) tool(name string) *toolQueue {
	if b.tools[name] == nil {
		b.tools[name], b.added = newToolQueue(name), append(b.added, name)
	}
	return b.tools[name]
}

// add takes the next call of the waiting lane.
func (b *board) add(c *store.Call, now time.Time) {
	if e := b.calls[c.Key]; e != nil && e.nonce == c.Nonce { // it was sent twice, and set aside twice
		e.seq = c.Seq
		b.putBack(e, c.Hold)
		return
	} else if e != nil { // deleted, so that its key was free again
		b.finish(e, false)
	}
	if c.Hold != nil {
		b.hold(*c.Hold, now)
	}
	e := &entry{key: c.Key, nonce: c.Nonce, seq: c.Seq, place: c.Place(), queued: c.Queued, due: c.Due().Unix(), delay: c.Hold}
	e.run = b.tool(c.Name).join(c.Scope, c.Key.Run(), c.Priority, now)
	b.calls[c.Key] = e
	if c.Serial != "" {
		key := serialKey{e.run.scope.name, c.Session + " " + c.Serial}
		e.line = &linePlace{text: key.text, before: b.lines[key]}
		b.lines[key] = e
		if e.line.before != nil {
			e.line.before.line.after = e
			return
		}
	}
	e.enqueue()
}

// enqueue is for a call that no key holds up.
func (e *entry) enqueue() {
	tool := e.run.scope.tool
	switch {
	case e.isParked():
		e.state = parked
	case e.delay != nil:
		e.state = delayed
		tool.delayed.put(e)
	default:
		e.state = eligible
		e.run.calls.put(e)
		e.run.reorder()
	}
	signal(tool.changed)
}

// leave takes a call out of whatever counts it, and sets its next state.
func (e *entry) leave(next state) {
	run := e.run
	switch e.state {
	case delayed:
		run.scope.tool.delayed.drop(e)
	case eligible:
		run.calls.drop(e)
	case out:
		run.out--
		run.scope.out--
		run.scope.tool.out--
		run.scope.tool.freed++
		signal(run.scope.tool.changed)
	}
	e.state = next
	run.reorder()
}

// markOut notes that a call was released at the given time.
func (b *board) markOut(e *entry, spec protocol.ToolSpec, at time.Time) {
	e.leave(out)
	e.run.serve(spec, at)
}

// putBack returns a call that is out to its queue, there to wait for hold, which may be nil.
func (b *board) putBack(e *entry, hold *store.Hold) {
	if e.state != out {
		return
	}
	e.leave(behind)
	e.delay = hold
	if e.line == nil || e.line.before == nil {
		e.enqueue()
	}
}

// finish forgets a call, and lets the next of its key go. One that made no try gives back its turn under a rate.
func (b *board) finish(e *entry, tried bool) {
	if e.state == gone {
		return
	}
	if e.state == out && !tried {
		e.run.scope.refund()
	}
	e.leave(gone)
	delete(b.calls, e.key)
	e.run.quit()
	if e.line == nil {
		return
	}
	key, before, after := serialKey{e.run.scope.name, e.line.text}, e.line.before, e.line.after
	if before != nil {
		before.line.after = after
	}
	switch {
	case after != nil:
		if after.line.before = before; before == nil && after.state == behind {
			after.enqueue()
		}
	case before != nil:
		b.lines[key] = before
	default:
		delete(b.lines, key)
	}
}

// hold applies what a hold says of a whole scope or tool.
func (b *board) hold(h store.Hold, now time.Time) {
	switch tool := b.tool(h.Tool); h.Why {
	case protocol.WaitsForCoolOff:
		scope := tool.scope(h.Scope, now)
		scope.quietUntil = later(scope.quietUntil, h.Until)
		scope.reorder()
	case protocol.WaitsForRate:
		tool.pace.next = later(tool.pace.next, h.Until)
	}
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// sooner takes the zero time for never.
func sooner(a, b time.Time) time.Time {
	if b.IsZero() || !a.IsZero() && a.Before(b) {
		return a
	}
	return b
}
