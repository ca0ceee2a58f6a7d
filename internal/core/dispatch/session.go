package dispatch

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// largeArgs is the size from which arguments may be stored apart from their call.
const largeArgs = 32 << 10

// Turn says which calls a session submits, and how.
type Turn struct {
	Run    string
	Number int
	// Fresh says that Run was just generated, so that no other process can submit under it.
	Fresh bool
	// Chosen says that the caller chose Run, and may have submitted these calls before.
	Chosen bool
	// Single says that the turn has one call, which is cheaper to listen for.
	Single bool
	// First and Count, if set, say that the session has only those calls of its turn.
	First, Count int
	// Resumed, if set, is when the turn was first made. A stored call then wins over a different
	// one under its key, and a call that may have been trimmed since is not run again.
	Resumed time.Time
	// Detach and WaitForApproval are as in pool.Options.
	Detach, WaitForApproval bool
	OnUpdate                func(protocol.Update)
}

// Session submits one turn's calls, and hears of them on one subscription.
type Session struct {
	*Dispatcher
	turn      Turn
	stop      func()
	cancelled atomic.Bool
	// listening is the store's Reconnected, as of when no cancellation had been missed.
	listening atomic.Value
	attached  atomic.Bool
	ahead     lookahead
	receipt   atomic.Pointer[receiptLook]
	landing   sync.Map // for each scope and serial key, a channel that is closed once its last call is stored
	lookedAt  sync.Map // the tools whose queues have been checked for a pause
	unserved  sync.Map // the tools for which a detached call has looked for a worker

	mu      sync.Mutex
	tickets map[protocol.Key]*Ticket
	warned  map[string]bool
}

// Begin listens for a turn's news. That comes first, so that no result can be missed.
func (d *Dispatcher) Begin(turn Turn) (s *Session, err error) {
	if err := protocol.CheckName("run id", turn.Run); err != nil {
		return nil, Invalid(err)
	}
	s = &Session{Dispatcher: d, turn: turn, stop: func() {}, tickets: map[protocol.Key]*Ticket{}}
	s.listening.Store(d.store.Reconnected())
	if turn.First > 0 { // the batch may have been cancelled since its earlier calls, so Submit is to look
		s.listening.Store((<-chan struct{})(nil))
	}
	if turn.Detach && turn.Single {
		return s, nil
	}
	watch := store.Watch{Run: turn.Run, Turn: turn.Number, OnlyResults: turn.OnUpdate == nil}
	if turn.Single || turn.Detach { // a cancel is told under the first key
		watch.Key = protocol.NewKey(turn.Run, turn.Number, 0)
	}
	if turn.Count > 0 {
		watch.Want = func(key protocol.Key) bool {
			_, index := key.Position()
			return index == 0 || turn.First <= index && index < turn.First+turn.Count
		}
	}
	s.stop, err = d.store.Live.Watch(watch, s.hear)
	return s, err
}

// End stops listening. OnUpdate is not called after it returns.
func (s *Session) End() {
	s.stop()
	s.ahead.end()
	s.mu.Lock()
	defer s.mu.Unlock()
	clear(s.tickets)
}

// Submit sends a call, whose key must be of this turn. The ticket's Await must be called.
func (s *Session) Submit(ctx context.Context, call protocol.Call) (*Ticket, error) {
	view, err := s.look(ctx)
	if err != nil {
		return nil, err
	}
	reconnected := s.store.Reconnected()
	if s.listening.Swap(reconnected) != reconnected {
		if err := s.readCancellation(ctx); err != nil {
			return nil, err
		}
	}
	c, err := s.admit(ctx, call)
	if err != nil {
		return nil, err
	}
	if s.cancelled.Load() {
		refuse(c, store.ErrCancelled)
	}
	covered, err := s.checkReceipt(ctx, c, view)
	if err != nil {
		return nil, err
	}
	t := &Ticket{session: s, call: c, reconnected: reconnected, news: make(chan struct{}, 1), landed: func() {}}
	s.track(t)
	if err := t.attachAhead(ctx); err != nil || t.stored {
		return t, err
	}
	// A large body is stored before its call, and would stay behind if that turned out to be stored already.
	if covered || view.full != nil || !s.turn.Resumed.IsZero() || !s.turn.Fresh && len(c.Args) > largeArgs {
		if err := t.attach(ctx, covered); err != nil {
			return nil, err
		}
	}
	switch {
	case t.stored:
		return t, nil
	case view.full != nil:
		if err := s.AwaitRoom(ctx); err != nil {
			return nil, err
		}
		return s.Submit(ctx, call) // what it has looked up may no longer hold
	}
	s.route(c, view)
	if err := s.awaitEarlier(ctx, t); err != nil {
		return nil, err
	}
	queue := c.Name
	if c.Lane == lifecycle.Refused {
		queue = string(lifecycle.Refused)
	}
	ctx, t.span = tracing.Send(ctx, queue, &c.Call)
	c.Trace = tracing.Context(ctx)
	if t.submission, err = s.store.Calls.Submit(ctx, c, s.turn.Fresh); err != nil {
		t.span.EndWith(err)
		t.landed()
		return nil, err
	}
	s.submitted.Add(int64(t.submission.Bytes))
	if c.Lane.Queued() && view.roster.Serving(c.Name) == 0 {
		t.unserved.Since = s.store.Now()
	}
	return t, nil
}

// readCancellation finds a cancellation that the session was not there to hear.
func (s *Session) readCancellation(ctx context.Context) error {
	cancellation, err := s.store.Cancels.Get(ctx, s.turn.Run)
	if cancellation != nil {
		s.cancelled.Store(true)
	}
	return err
}

func (s *Session) track(t *Ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	t.label = protocol.Update{Key: t.call.Key, ToolCallID: t.call.ID, Name: t.call.Name}
	s.tickets[t.call.Key] = t
	if t.call.Lane != lifecycle.Held { // it may turn out to be stored already, and decided
		s.tell(t, func(u *protocol.Update) { u.State = protocol.StateQueued })
	}
}

func (s *Session) hear(key protocol.Key, news *store.News) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if news.BatchCancelled {
		s.cancelled.Store(true)
		return
	}
	t := s.tickets[key]
	switch {
	case t == nil, s.turn.Detach:
	case news.IsReport():
		t.live = true
		s.tell(t, func(u *protocol.Update) { u.State, u.Progress = protocol.StateRunning, news.Progress })
	case news.Finished():
		t.heard.Store(&news.Event)
		t.wake()
	case news.Type == protocol.EventApproved:
		t.wake()
	default:
		s.tellEvent(t, lifecycle.Ready, &news.Event)
	}
}

// UpdateFor returns label, which names a call in the given lane, as the news of that call's last event.
func UpdateFor(label protocol.Update, lane lifecycle.Lane, last *store.Event) protocol.Update {
	label.Try, label.Worker, label.Error, label.Result = last.Try, last.Worker, last.Error, last.Result
	label.Drained = last.Drained
	if last.UnderWay() {
		label.Progress = last.Progress
	}
	if last.Finished() {
		label.Worker = last.Result.Worker
	} else {
		label.State = lifecycle.Call{Lane: lane, Last: last.Event}.State()
	}
	return label
}

// tellEvent tells of a try's start or end only once, though it may be both heard and read.
// Stored progress is for a caller that has heard none live, which is never behind it.
func (s *Session) tellEvent(t *Ticket, lane lifecycle.Lane, e *store.Event) {
	var progress *protocol.Progress
	if e.UnderWay() && e.Progress != nil && !t.live && *e.Progress != t.progress {
		progress, t.progress = e.Progress, *e.Progress
	}
	if e.UnderWay() || e.Type == protocol.EventFailed || e.Type == protocol.EventParked {
		step := 2 * e.Try
		if !e.UnderWay() {
			step++
		}
		if step < t.told || step == t.told && progress == nil {
			return
		}
		t.told = step
	}
	s.tell(t, func(u *protocol.Update) {
		*u = UpdateFor(*u, lane, e)
		u.Progress = progress
	})
}

// tell is called with s.mu held, which keeps updates in order and apart.
func (s *Session) tell(t *Ticket, fill func(*protocol.Update)) {
	if s.turn.OnUpdate != nil && s.tickets[t.label.Key] == t {
		update := t.label
		fill(&update)
		s.turn.OnUpdate(update)
	}
}

// warn gives each warning once a session.
func (s *Session) warn(t *Ticket, warning string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.warned[warning] {
		return
	}
	if s.warned == nil {
		s.warned = map[string]bool{}
	}
	s.warned[warning] = true
	if s.turn.OnUpdate == nil {
		s.log.Warn().Msg(warning)
	}
	s.tell(t, func(u *protocol.Update) { u.State, u.Warning = protocol.StateQueued, warning })
}
