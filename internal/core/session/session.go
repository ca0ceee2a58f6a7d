package session

import (
	"context"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
)

// Session is one live session. Its Host's mutex guards it.
type Session struct {
	// Secrets are those that its calls were given, which its state may still hold.
	Secrets secrets.Memory

	host         *Host
	ticket       Ticket // of its latest call
	opened, used time.Time
	busy         bool
	idle         *time.Timer
	kept         func() time.Time // see KeepWhile
	// ending is why it is to end once its call has left, and over says that it has.
	ending string
	over   bool

	opening  sync.Mutex
	state    any
	hasState bool
}

type contextKey struct{ host *Host }

// With returns a context for the tries of a call that is in s.
func With(ctx context.Context, s *Session) context.Context {
	return context.WithValue(ctx, contextKey{s.host}, s)
}

// From returns the session of h that ctx is in, or nil.
func (h *Host) From(ctx context.Context) *Session {
	s, _ := ctx.Value(contextKey{h}).(*Session)
	return s
}

// Names returns the session's scope and name.
func (s *Session) Names() (scope, name string) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	return s.ticket.Scope, s.ticket.Name
}

// State returns the session's state, and opens it if this is the first time.
func (s *Session) State(ctx context.Context) (any, error) {
	h := s.host
	s.opening.Lock()
	defer s.opening.Unlock()
	if state, has, err := s.current(); has || err != nil {
		return state, err
	}
	state, err := h.Open(ctx, s)
	if err != nil {
		return nil, err
	}
	h.mu.Lock()
	if s.state, s.hasState = state, true; s.over { // its call gave up waiting
		s.closeState()
	}
	h.mu.Unlock()
	state, _, err = s.current()
	return state, err
}

func (s *Session) current() (state any, has bool, _ error) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	if !s.over {
		return s.state, s.hasState, nil
	}
	return nil, false, Lost(s.ending)
}

// Lose ends the session at once, as its state has failed.
func (s *Session) Lose(why string) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.busy = false
	s.end(why)
}

// Leave undoes Enter. A session that has no state yet has nothing to keep, or to lose.
func (s *Session) Leave() {
	h := s.host
	h.mu.Lock()
	defer h.mu.Unlock()
	s.busy, s.used = false, s.ticket.Now()
	switch {
	case !s.hasState:
		s.end("it was not opened")
		h.remember(s.ticket.ID, "", s.used)
	case s.over:
	case s.ending != "":
		s.end(s.ending)
	default:
		s.endIfIdle(h.Idle, s.used, s.kept)
	}
	s.kept = nil
}

// KeepWhile keeps the session from idling out after this call has left, for as long as the call goes on elsewhere.
// since returns when that call was last known to go on, and may block.
func (s *Session) KeepWhile(since func() time.Time) {
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	s.kept = since
}

func (s *Session) endIfIdle(wait time.Duration, used time.Time, kept func() time.Time) {
	h := s.host
	s.idle = time.AfterFunc(wait, func() {
		var active time.Time
		if kept != nil {
			active = kept()
		}
		h.mu.Lock()
		defer h.mu.Unlock()
		switch left := active.Add(h.Idle).Sub(s.ticket.Now()); {
		case s.busy || s.over || !s.used.Equal(used):
		case left > 0:
			s.endIfIdle(left, used, kept)
		default:
			s.end("it was idle for " + h.Idle.String())
		}
	})
}

func (s *Session) end(why string) {
	h := s.host
	if s.over {
		return
	}
	if s.ending = why; s.busy {
		return
	}
	if s.idle != nil {
		s.idle.Stop()
	}
	s.over = true
	delete(h.live, s.ticket.ID)
	h.remember(s.ticket.ID, why, s.ticket.Now())
	h.changes++
	if s.hasState {
		s.closeState()
	}
}

func (s *Session) closeState() {
	h, state := s.host, s.state
	s.state = nil
	h.closing++
	h.closed.Go(func() {
		defer func() {
			_ = recover() // one state's fault must not end the other sessions
			h.mu.Lock()
			defer h.mu.Unlock()
			h.closing--
			h.changes++
		}()
		h.Close(state)
	})
}
