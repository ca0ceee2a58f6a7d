package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Call is a call as it is stored.
type Call struct {
	header
	protocol.Call
	// Asked holds the arguments as they were submitted, if coercion or an approver changed them.
	Asked json.RawMessage `json:"asked,omitempty"`
	// Refusal is why a call in the refused lane is there.
	Refusal *protocol.Error `json:"refusal,omitempty"`
	// ApprovalWait is how long a held call may stay so.
	ApprovalWait time.Duration `json:"approval_wait_ns,omitempty"`
	// Approved marks the ready copy of a held call.
	Approved bool `json:"approved,omitempty"`
	// Trace carries the caller's trace context.
	Trace map[string]string `json:"trace,omitempty"`
	// Chosen says that the caller chose the batch's id, and so may repeat it: an early trim leaves a receipt.
	Chosen bool `json:"chosen,omitempty"`
	// Looked is when its caller last knew that no earlier submission of it had been trimmed. See Receipts.Bar.
	Looked time.Time `json:"looked,omitzero"`

	// Serial is the call's key under its tool's serial or session setting, and Session is that session's kind.
	Serial  string `json:"serial,omitempty"`
	Session string `json:"session,omitempty"`
	// Hold is why a worker handed the call back, in the copy that was then set aside.
	Hold *Hold `json:"hold,omitempty"`
	// Released marks the ready copy of a waiting call, and Logged one that was known to have events.
	Released bool `json:"released,omitempty"`
	Logged   bool `json:"logged,omitempty"`
	// First, in the scheduler's copies, is the sequence of the first message that queued the call.
	First uint64 `json:"first,omitempty"`
	// ArgsInFirst says that the copy leaves its arguments to that message.
	ArgsInFirst bool `json:"args_in_first,omitempty"`

	// Prev is the sequence of the message that this one is a copy of.
	Prev uint64 `json:"prev,omitempty"`
	// Submitted is when the call was first stored, and Queued when it entered its lane.
	// Only a copy stores them: otherwise they are the message's own time.
	Submitted time.Time `json:"submitted,omitzero"`
	Queued    time.Time `json:"queued,omitzero"`

	// Unknown holds the fields of a newer release, so that a copy keeps them.
	Unknown jsontext.Value `json:",embed"` //nolint:staticcheck // the option is go-json-experiment's

	Lane lifecycle.Lane `json:"-"`
	Seq  uint64         `json:"-"`
	// Stored is when this copy was stored.
	Stored time.Time `json:"-"`
}

// After returns the call as the rules see it, given its last event.
func (c *Call) After(last *Event) lifecycle.Call {
	return lifecycle.Call{Lane: c.Lane, Queued: c.Queued, Limit: c.limit(), Approved: c.Approved, InFork: c.ForkOf != "", Refusal: c.Refusal, Last: last.Event}
}

// Due is when the call's wait for approval, or else its deadline, ends.
func (c *Call) Due() time.Time { return c.Queued.Add(c.limit()) }

func (c *Call) limit() time.Duration {
	if c.Lane == lifecycle.Held {
		return c.ApprovalWait
	}
	return c.Deadline
}

// AskedArgs returns the arguments as they were submitted.
func (c *Call) AskedArgs() json.RawMessage {
	if c.Asked != nil {
		return c.Asked
	}
	return c.Args
}

func (c *Call) outline() record {
	short := *c
	short.Args, short.Asked = nil, nil
	return &short
}

func (s *link) callSubject(c *Call) string {
	tool := c.Name
	if c.Lane == lifecycle.Refused { // its name may be anything
		tool = "_"
	}
	return s.prefix + "call." + string(c.Lane) + "." + tool + "." + string(c.Key)
}

// anyCall matches a key in any lane and under any tool. A replicated stream orders racing writes
// only if they spell this wildcard alike.
func (s *link) anyCall(key protocol.Key) string { return s.prefix + "call.*.*." + string(key) }

// Submission is a call on its way to the broker. Wait must be called.
type Submission struct {
	call    *Call
	request *request
	// Bytes is about how much was sent.
	Bytes int
}

// Submit sends a call once the link has room, and does not wait for the broker's answer. Calls are stored in the order of sending.
// fresh says that the run's id was just generated, which allows a cheaper check for its key.
func (s Calls) Submit(ctx context.Context, c *Call, fresh bool) (Submission, error) {
	if err := s.fitness(); err != nil {
		return Submission{}, err
	}
	c.Version = max(c.Version, s.Known().Format)
	stamp := func() {
		if c.Version >= 2 && !c.Chosen && c.Prev == 0 {
			c.Looked = s.Now().UTC().Truncate(time.Millisecond)
		}
	}
	stamp()
	data, err := s.pack(ctx, "blob."+string(c.Key), c, func() record { stamp(); return c.outline() }) // a blob takes time
	if err != nil {
		return Submission{}, err
	}
	var msg *nats.Msg
	if fresh {
		msg = after(c.Prev, s.callSubject(c), data)
	} else {
		msg = afterAny(c.Prev, s.anyCall(c.Key), s.callSubject(c), data)
	}
	request, err := s.sendPaced(ctx, msg, len(data))
	return Submission{call: c, request: request, Bytes: max(len(data), len(c.Args)+len(c.Asked))}, err
}

// Wait returns the call that holds the key: the very one submitted if it was stored just now,
// and else one read from the stream.
func (sub Submission) Wait(ctx context.Context) (*Call, error) {
	s, c := sub.request.link, sub.call
	var ack stored
	switch err := sub.request.await(ctx, &ack); {
	case errors.Is(err, ErrLost):
		return s.store.Calls.Get(ctx, c.Key)
	case err != nil:
		return nil, err
	}
	c.place(ack.Seq, s.Now())
	if c.Lane == lifecycle.Waiting {
		s.store.Scheduling.Tell(Notice{Waiting: true})
	}
	return c, nil
}

func (c *Call) place(seq uint64, stored time.Time) {
	c.Seq, c.Stored, c.Submitted, c.Queued = seq, stored, cmp.Or(c.Submitted, stored), cmp.Or(c.Queued, stored)
}

// Copy stores next at the tail in place of c, unless another copy came first. It returns the newest.
// The copy of an outline shares its blob.
func (s Calls) Copy(ctx context.Context, c *Call, next Call) (*Call, error) {
	submission, err := s.SubmitCopy(ctx, c, next)
	if err != nil {
		return nil, err
	}
	return submission.Wait(ctx)
}

// SubmitCopy is Copy without waiting for the broker.
func (s Calls) SubmitCopy(ctx context.Context, c *Call, next Call) (Submission, error) {
	next.Prev = c.Seq
	return s.Submit(ctx, &next, false)
}

// Get returns the newest copy of the call with this key, or ErrNotFound.
func (s Calls) Get(ctx context.Context, key protocol.Key) (*Call, error) {
	c, err := s.Outline(ctx, key)
	if err != nil {
		return nil, err
	}
	return c, s.Load(ctx, c)
}

// At returns the outline of the call with a sequence, or ErrNotFound.
func (s Calls) At(ctx context.Context, seq uint64) (*Call, error) {
	msg, err := s.get(ctx, calls, query{Seq: seq})
	if err != nil {
		return nil, err
	}
	return s.decodeCall(msg)
}

// Outline is Get without a large call's arguments.
func (s Calls) Outline(ctx context.Context, key protocol.Key) (*Call, error) {
	msg, err := s.get(ctx, calls, query{Last: s.anyCall(key)})
	if err != nil {
		return nil, err
	}
	return s.decodeCall(msg)
}

// Load reads the arguments of a call that is only an outline.
func (s Calls) Load(ctx context.Context, c *Call) error {
	if !c.ArgsInFirst {
		return s.unpack(ctx, c)
	}
	first, err := s.At(ctx, c.First)
	if errors.Is(err, ErrNotFound) {
		return fmt.Errorf("%w: its arguments are no longer stored", ErrDamaged)
	}
	if err == nil {
		c.Args, c.Asked, c.ArgsInFirst = first.Args, first.Asked, false
	}
	return err
}

// Trimmed reports whether a call has left the stream. One younger than a lease never has.
func (s Calls) Trimmed(ctx context.Context, c *Call) (bool, error) {
	if s.Now().Sub(c.Submitted) < s.Settings().Lease/2 { // half, to allow for clocks that differ
		return false, nil
	}
	var (
		current *Call
		err     error
	)
	if c.First != 0 { // a trim can miss a copy that was made late, but never the first message
		current, err = s.At(ctx, c.First)
	} else {
		current, err = s.Outline(ctx, c.Key)
	}
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return err == nil && current.Nonce != c.Nonce, err
}

func (s *link) laneOf(msg message) lifecycle.Lane {
	lane, _, _ := strings.Cut(msg.Subject[len(s.prefix)+len("call."):], ".")
	return lifecycle.Lane(lane)
}

func (s *link) decodeCall(msg message) (*Call, error) {
	c := &Call{Lane: s.laneOf(msg)}
	err := decode(msg.Data, c)
	c.place(msg.Seq, msg.Time)
	return c, err
}
