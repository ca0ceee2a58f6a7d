package agent

import (
	"context"
	"errors"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// turnSessions has the sessions of one turn's background calls. Each begins when it is first needed.
type turnSessions struct {
	// fresh makes the calls, resumed attaches to those made before, and patient also waits for approval.
	fresh, resumed, patient func() (*dispatch.Session, error)

	mu    sync.Mutex
	begun []*dispatch.Session
}

func (d *driver) newTurnSessions(asking *askingTurn) *turnSessions {
	s := &turnSessions{}
	turn := dispatch.Turn{Run: asking.run.ID, Number: asking.run.Turns - 1, OnUpdate: d.hearInBackground}
	s.fresh = s.lazily(d.dispatcher, turn)
	turn.Resumed = asking.stored
	s.resumed = s.lazily(d.dispatcher, turn)
	turn.WaitForApproval = true
	turn.OnUpdate = func(update protocol.Update) {
		if update.State == protocol.StateRunning || update.State == protocol.StateParked { // the other sessions tell the rest
			d.hearInBackground(update)
		}
	}
	s.patient = s.lazily(d.dispatcher, turn)
	return s
}

func (s *turnSessions) lazily(d *dispatch.Dispatcher, turn dispatch.Turn) func() (*dispatch.Session, error) {
	return sync.OnceValues(func() (*dispatch.Session, error) {
		session, err := d.Begin(turn)
		if err == nil {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.begun = append(s.begun, session)
		}
		return session, err
	})
}

// end is called once no call uses the sessions.
func (s *turnSessions) end() {
	for _, session := range s.begun {
		session.End()
	}
}

// answer takes a call through its wrappers until it has a result. One that is held leaves them, as
// when a run pauses, and goes through them again once the pool has its result.
func (s *turnSessions) answer(ctx context.Context, c *call, resumed bool, setHeld func(*store.Call)) (*call, error) {
	for {
		begin := s.fresh
		if resumed {
			begin = s.resumed
		}
		session, err := begin()
		if err != nil {
			c.place.arrive()
			return nil, err
		}
		c.session, c.resumed = session, resumed
		c.answer(ctx)
		if err := context.Cause(c.turnCtx); err != nil { // a wrapper that saw it end has not given a true result
			return nil, err
		}
		if c.stopped == nil {
			return c, nil
		}
		if !errors.Is(c.stopped, errHeld) {
			return nil, c.stopped
		}
		setHeld(c.held)
		if err := s.awaitHeld(ctx, c.held); err != nil && !errors.Is(context.Cause(ctx), errWithdrawn) {
			return nil, err
		}
		setHeld(nil)
		_, index := c.asked.Key.Position()
		c, resumed = c.newCall(c.turnCtx, c.inbox.run, index, newLineup(false)), true
	}
}

// awaitHeld returns once a held call has been decided, and has ended.
func (s *turnSessions) awaitHeld(ctx context.Context, held *store.Call) error {
	session, err := s.patient()
	if err != nil {
		return err
	}
	ticket, err := session.Submit(ctx, held.Call)
	if err != nil {
		return err
	}
	return ticket.Await(ctx)
}

// hearInBackground passes on the news of a call, and notes if it has parked.
func (d *driver) hearInBackground(update protocol.Update) {
	if update.Warning != "" && d.opts.OnEvent == nil {
		d.dispatcher.Log().Warn().Msg(update.Warning)
	}
	d.emit(Event{Type: EventCall, Call: &update})
	if b := d.background; update.State == protocol.StateParked {
		b.change(func() {
			if c := b.calls[firstKey(update.Key)]; c != nil {
				c.parked = true
			}
		})
	}
}
