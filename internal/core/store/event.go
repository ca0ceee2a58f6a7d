package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Event is an event as it is stored. The zero Event is the state of a call with no events yet.
type Event struct {
	header
	protocol.Event
	// Carried marks an event that only repeats the one before. Log then has all so far, that one too.
	Carried bool     `json:"carried,omitempty"`
	Log     []*Event `json:"log,omitempty"`
	// Prev is set from a log's first checkpoint on. It is the sequence of the event before, or in a row of
	// checkpoints that of the event before the row, so that a reader can pass over them.
	Prev uint64 `json:"prev,omitempty"`

	Seq uint64 `json:"-"`
}

// NoEvent is a zero Event that all calls share. Nothing may change it.
var NoEvent = &Event{}

// Finished reports whether the call has its result.
func (e *Event) Finished() bool { return e.Type == protocol.EventFinished }

// State is what c is doing, if this is its last event and is not final.
func (e *Event) State(c *Call) protocol.State { return c.After(e).State() }

func (e *Event) outline() record {
	short := *e
	short.Args, short.Checkpoint, short.Log = nil, nil, nil
	if e.Result != nil {
		result := *e.Result
		result.Content, result.Value, result.Parts, result.Artifact = opening(result.Content), nil, nil, nil
		if result.Error != nil {
			result.Error = &protocol.Error{Kind: result.Error.Kind, Message: opening(result.Error.Message)}
		}
		short.Result = &result
	}
	return &short
}

func opening(text string) string { return fmt.Sprintf("%.1000s", text) }

func (s *link) eventSubject(key protocol.Key) string { return s.prefix + "event." + string(key) }

// Append adds an event to a call's log if last is still its last event, and else returns ErrLost.
func (s Events) Append(ctx context.Context, c *Call, last *Event, next protocol.Event) (*Event, error) {
	if err := s.fitness(); err != nil && next.Type == protocol.EventStarted {
		return nil, err
	}
	e := &Event{header: header{Version: max(c.Version, s.Known().Format)}, Event: next}
	e.Nonce, e.Token = c.Nonce, cmp.Or(e.Token, protocol.NewID())
	e.Callbacks = slices.Concat(last.Callbacks, next.Callbacks) // so that the last event alone can check a token
	seq, err := s.appendAfter(ctx, c, last, e)
	if err != nil {
		return nil, err
	}
	e.Seq, e.Time = seq, s.Now()
	return e, nil
}

// Last returns the outline of a call's last event. If the log belongs to another call, it returns
// a finished event that says so, which is not stored.
func (s Events) Last(ctx context.Context, c *Call) (*Event, error) {
	msg, err := s.get(ctx, events, query{Last: s.eventSubject(c.Key)})
	if errors.Is(err, ErrNotFound) {
		return &Event{}, nil
	}
	if err != nil {
		return nil, err
	}
	e, err := decodeEvent(msg)
	if err == nil && e.Nonce != c.Nonce {
		// The other call's log may be what is left of this one's place, if this one was deleted.
		if trimmed, err := s.store.Calls.Trimmed(ctx, c); err != nil || trimmed {
			return Forgotten(c), err
		}
		if receipt, err := s.store.Receipts.Get(ctx, PageOf(c.Key)); err != nil || receipt.Covers(c.Key) {
			return Forgotten(c), err
		}
		return keyTaken(c), nil
	}
	return e, err
}

// keyTaken is the finished event, not stored, of a call whose key has another call's log.
func keyTaken(c *Call) *Event {
	return Unstored(c, protocol.Errorf(protocol.KindFailed, "its key %s is taken by an earlier call, so it was not run: use another run id", c.Key))
}

// Current is Last, but tells an empty log from one that was trimmed.
func (s Events) Current(ctx context.Context, c *Call) (*Event, error) {
	last, err := s.Last(ctx, c)
	if err != nil || last.Type != "" {
		return last, err
	}
	if trimmed, err := s.store.Calls.Trimmed(ctx, c); err != nil || trimmed || c.Approved {
		return Forgotten(c), err
	}
	return last, nil
}

// Forgotten is the finished event, not stored, of a call whose history has been trimmed or deleted.
func Forgotten(c *Call) *Event { return Unstored(c, ErrGone) }

// Unstored is a finished event, not stored, that ends a call with cause.
func Unstored(c *Call, cause error) *Event {
	return &Event{Event: protocol.Event{Type: protocol.EventFinished, Nonce: c.Nonce, Result: new(protocol.Failure(c.Call, cause, 0))}}
}

// packEvent is pack for an event of c. A large body is stored before its event can lose, so for a call
// that is gone, and may have been erased, it stores none and returns ErrLost.
func (s Events) packEvent(ctx context.Context, c *Call, e *Event) ([]byte, error) {
	data, err := encode(e)
	if err != nil || len(data) <= s.chunkBytes() {
		return data, err
	}
	if gone, err := s.store.Calls.Trimmed(ctx, c); err != nil || gone {
		return nil, cmp.Or(err, ErrLost)
	}
	return s.putBlob(ctx, "blob."+string(c.Key), data, e.outline)
}

// Load reads the result, arguments or checkpoint of an event that is only an outline.
func (s Events) Load(ctx context.Context, e *Event) error {
	if err := s.unpack(ctx, e); err != nil || len(e.Log) == 0 {
		return err
	}
	original := *e.Log[len(e.Log)-1]
	err := s.unpack(ctx, &original)
	e.Event = original.Event
	return err
}

func decodeEvent(msg message) (*Event, error) {
	e := &Event{Seq: msg.Seq}
	err := decode(msg.Data, e)
	if !e.Carried {
		e.Time = msg.Time
	}
	return e, err
}

// Note keeps an answer that came after the call's result, unless the call is gone: it may have been erased.
func (s Events) Note(ctx context.Context, c *Call, late protocol.Event) error {
	if gone, err := s.store.Calls.Trimmed(ctx, c); err != nil || gone {
		return err
	}
	e := &Event{Event: late}
	e.Type, e.Nonce = protocol.EventLate, c.Nonce
	data, err := s.pack(ctx, "blob."+string(c.Key), e, e.outline)
	if err != nil {
		return err
	}
	return s.put(ctx, s.noteSubject(c.Key), data)
}
