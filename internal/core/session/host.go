// Package session keeps the live state of a process's sessions of one kind.
//
// The scheduler gives each session an id and a Host, and sends its calls there. A Host never opens an id twice.
// So state that is gone is never replaced in silence: the calls that relied on it are told, and later ones get a new id.
package session

import (
	"context"
	"errors"
	"maps"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxEnded bounds the ids that a Host remembers. It takes any older id that it does not know for lost.
	maxEnded = 100_000
	// slowestClose is how long EndAll waits.
	slowestClose = 30 * time.Second
)

// The answers of Enter, beside a session_lost error.
var (
	// ErrRefused says that this Host will never open the id, so the session may be given another.
	ErrRefused = errors.New("the session is not to be opened here")
	// ErrBusy says that another call is in the session.
	ErrBusy = errors.New("the session is in use")
)

// Lost is the error of a call whose session's state is gone, for the reason given.
func Lost(why string) *protocol.Error {
	return &protocol.Error{Kind: protocol.KindSessionLost, NoEffect: true, Message: why + ", so its state is gone. The next call starts a new session"}
}

// Host is safe for concurrent use. Its exported fields must not change once it is in use.
type Host struct {
	// ID outlasts any one worker of the process.
	ID   string
	Kind string
	Idle time.Duration
	Max  int
	// Open makes a session's state, within its first call. Close is given what Open returned.
	Open  func(context.Context, *Session) (any, error)
	Close func(any)

	mu        sync.Mutex
	live      map[string]*Session
	ended     map[string]*ending
	forgotten time.Time
	// closing counts the states that Close has yet to finish with. They still count against Max.
	closing int
	closed  sync.WaitGroup
	// workers counts those that serve the Host and are not stopping.
	workers int
	changes int
	// named has the ids of the sessions that EnterByName gave out.
	named map[[2]string]string
}

// ending is why an id is over. With no reason it was refused.
type ending struct {
	why string
	// told is when a call was first told of it.
	told    time.Time
	telling bool
}

// Ticket names the session of a call.
type Ticket struct {
	ID, Scope, Name string
	// Started is when the session got its id, and Submitted when the call was stored.
	Started, Submitted time.Time
	// Now is the clock of those times.
	Now func() time.Time
}

// Enter gives a call its session until Leave.
func (h *Host) Enter(t Ticket) (*Session, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	s, end := h.live[t.ID], h.ended[t.ID]
	if s == nil && end == nil && t.Started.Before(h.forgotten) {
		end = h.remember(t.ID, "it ended long ago", t.Now())
	}
	switch {
	case s != nil && s.busy:
		return nil, ErrBusy
	case s != nil:
		s.idle.Stop()
	case end != nil:
		return nil, end.answer(t)
	case len(h.live)+h.closing >= h.Max, h.workers == 0 && !t.Started.IsZero():
		h.remember(t.ID, "", t.Now())
		return nil, ErrRefused
	default:
		s = &Session{host: h, opened: t.Now()}
		if h.live == nil {
			h.live = map[string]*Session{}
		}
		h.live[t.ID] = s
		h.changes++
	}
	s.ticket, s.busy, s.used = t, true, t.Now()
	return s, nil
}

// answer is lost for every call until one has been told, and then for those that were submitted before that.
func (e *ending) answer(t Ticket) error {
	switch {
	case e.telling:
		return ErrBusy
	case e.why == "" || !e.told.IsZero() && t.Submitted.After(e.told):
		return ErrRefused
	}
	return Lost(e.why)
}

// Tell is called before a session_lost result is stored, and done with whether it was. A cancel may win instead.
func (h *Host) Tell(id string, now time.Time) (done func(stored bool)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	end := h.ended[id]
	if end == nil || !end.told.IsZero() {
		return func(bool) {}
	}
	end.telling = true
	return func(stored bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if end.telling = false; stored {
			end.told = now
		}
	}
}

// Told returns when a call was told that a session was lost, or zero.
func (h *Host) Told(id string) time.Time {
	h.mu.Lock()
	defer h.mu.Unlock()
	if end := h.ended[id]; end != nil {
		return end.told
	}
	return time.Time{}
}

// Room is how many sessions may be live now.
func (h *Host) Room() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.Max - h.closing
}

func (h *Host) remember(id, why string, now time.Time) *ending {
	if len(h.ended) >= maxEnded {
		h.ended, h.forgotten = nil, now
		maps.DeleteFunc(h.named, func(_ [2]string, id string) bool { return h.live[id] == nil })
	}
	if h.ended == nil {
		h.ended = map[string]*ending{}
	}
	h.ended[id] = &ending{why: why}
	return h.ended[id]
}

// End ends a session, once any call has left it.
func (h *Host) End(id, why string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if s := h.live[id]; s != nil {
		s.end(why)
	}
}

// EndAll ends every session, even under a call, and returns once their states are closed.
func (h *Host) EndAll(why string) {
	h.mu.Lock()
	for _, s := range h.live {
		s.busy = false
		s.end(why)
	}
	h.mu.Unlock()
	closed := make(chan struct{})
	go func() {
		h.closed.Wait()
		close(closed)
	}()
	select {
	case <-closed:
	case <-time.After(slowestClose):
	}
}

// AddWorkers counts a worker that begins (1) or ceases (-1) to take new sessions.
func (h *Host) AddWorkers(n int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.workers += n
}

// Served reports whether some worker of the process takes new sessions.
func (h *Host) Served() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.workers > 0
}

// List returns the live sessions, and a number that changes whenever one comes or goes.
func (h *Host) List() (live []protocol.Session, version int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for id, s := range h.live {
		live = append(live, protocol.Session{
			ID: id, Kind: h.Kind, Scope: s.ticket.Scope, Name: s.ticket.Name, Opened: s.opened.UTC(), Used: s.used.UTC(), Busy: s.busy,
		})
	}
	return live, h.changes
}

// Handle holds a Host and exports nothing, so that a public type can embed it.
type Handle struct{ host *Host }

func (h Handle) unwrap() *Host { return h.host }

// Handle returns a Handle on h.
func (h *Host) Handle() Handle { return Handle{h} }

// HostOf returns the Host under a type that embeds a Handle, as tools.Tool does. It is nil if there is none.
func HostOf(holder interface{ unwrap() *Host }) *Host { return holder.unwrap() }
