package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"strings"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Lane says who acts on a stored call.
type Lane string

// The lanes.
const (
	Ready   Lane = "ready"   // workers pull it
	Held    Lane = "held"    // it awaits approval
	Refused Lane = "refused" // it failed at the door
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

	// Prev is the sequence of the message that this one is a copy of.
	Prev uint64 `json:"prev,omitempty"`
	// Submitted is when the call was first stored, and Queued when it entered its lane.
	// Only a copy stores them: otherwise they are the message's own time.
	Submitted time.Time `json:"submitted,omitzero"`
	Queued    time.Time `json:"queued,omitzero"`

	Lane Lane   `json:"-"`
	Seq  uint64 `json:"-"`
}

// Due is when the call's wait for approval, or else its deadline, ends.
func (c *Call) Due() time.Time {
	if c.Lane == Held {
		return c.Queued.Add(c.ApprovalWait)
	}
	return c.Queued.Add(c.Deadline)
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

func (s *Store) callSubject(c *Call) string {
	tool := c.Name
	if c.Lane == Refused { // its name may be anything
		tool = "_"
	}
	return s.prefix + "call." + string(c.Lane) + "." + tool + "." + string(c.Key)
}

// anyCall matches a key in any lane and under any tool. A replicated stream orders racing writes
// only if they spell this wildcard alike.
func (s *Store) anyCall(key protocol.Key) string { return s.prefix + "call.*.*." + string(key) }

// Submission is a call on its way to the broker. Wait must be called.
type Submission struct {
	call    *Call
	request *request
	// Bytes is about how much was sent.
	Bytes int
}

// Submit sends a call without waiting for the broker. Calls are stored in the order of sending.
// fresh says that the run's id was just generated, which allows a cheaper check for its key.
func (s *Store) Submit(ctx context.Context, c *Call, fresh bool) (Submission, error) {
	data, err := s.pack(ctx, "blob."+string(c.Key), c, c.outline)
	if err != nil {
		return Submission{}, err
	}
	msg := after(c.Prev, s.callSubject(c), data)
	if !fresh {
		msg.Header[jetstream.ExpectedLastSubjSeqSubjHeader] = []string{s.anyCall(c.Key)}
	}
	return Submission{call: c, request: s.send(msg), Bytes: max(len(data), len(c.Args)+len(c.Asked))}, nil
}

// Wait returns the call that holds the key: the very one submitted if it was stored just now,
// and else one read from the stream.
func (sub Submission) Wait(ctx context.Context) (*Call, error) {
	s, c := sub.request.store, sub.call
	var ack stored
	switch err := sub.request.await(ctx, &ack); {
	case errors.Is(err, ErrLost):
		return s.Call(ctx, c.Key)
	case err != nil:
		return nil, err
	}
	c.place(ack.Seq, s.Now())
	return c, nil
}

func (c *Call) place(seq uint64, stored time.Time) {
	c.Seq, c.Submitted, c.Queued = seq, cmp.Or(c.Submitted, stored), cmp.Or(c.Queued, stored)
}

// Copy stores next at the tail in place of c, unless another copy came first. It returns the newest.
// The copy of an outline shares its blob.
func (s *Store) Copy(ctx context.Context, c *Call, next Call) (*Call, error) {
	next.Prev = c.Seq
	submission, err := s.Submit(ctx, &next, false)
	if err != nil {
		return nil, err
	}
	return submission.Wait(ctx)
}

// Call returns the newest copy of the call with this key, or ErrNotFound.
func (s *Store) Call(ctx context.Context, key protocol.Key) (*Call, error) {
	c, err := s.callOutline(ctx, key)
	if err != nil {
		return nil, err
	}
	return c, s.LoadCall(ctx, c)
}

func (s *Store) callOutline(ctx context.Context, key protocol.Key) (*Call, error) {
	msg, err := s.get(ctx, calls, query{Last: s.anyCall(key)})
	if err != nil {
		return nil, err
	}
	return s.decodeCall(msg)
}

// LoadCall reads the arguments of a call that is only an outline.
func (s *Store) LoadCall(ctx context.Context, c *Call) error { return s.unpack(ctx, c) }

// Trimmed reports whether a call has left the stream. One younger than a lease never has.
func (s *Store) Trimmed(ctx context.Context, c *Call) (bool, error) {
	if s.Now().Sub(c.Submitted) < s.Settings().Lease/2 { // half, to allow for clocks that differ
		return false, nil
	}
	current, err := s.callOutline(ctx, c.Key)
	if errors.Is(err, ErrNotFound) {
		return true, nil
	}
	return err == nil && current.Nonce != c.Nonce, err
}

func (s *Store) decodeCall(msg message) (*Call, error) {
	lane, _, _ := strings.Cut(msg.Subject[len(s.prefix)+len("call."):], ".")
	c := &Call{Lane: Lane(lane)}
	err := decode(msg.Data, c)
	c.place(msg.Seq, msg.Time)
	return c, err
}

// Selection picks calls by subject. An empty field matches all, and the rest must be valid names.
type Selection struct {
	Lane      Lane
	Tool, Run string
}

func (s *Store) filter(sel Selection) string {
	return s.prefix + "call." + cmp.Or(string(sel.Lane), "*") + "." + cmp.Or(sel.Tool, "*") + "." + cmp.Or(sel.Run, "*") + ".>"
}

// Calls yields the outlines of the selected calls from sequence seq on, copies included.
// A message that is no call is passed over.
func (s *Store) Calls(ctx context.Context, sel Selection, seq uint64) iter.Seq2[*Call, error] {
	return s.decodeCalls(s.scan(ctx, calls, s.filter(sel), seq))
}

func (s *Store) decodeCalls(messages iter.Seq2[message, error]) iter.Seq2[*Call, error] {
	return func(yield func(*Call, error) bool) {
		for msg, err := range messages {
			var c *Call
			if err == nil {
				c, err = s.decodeCall(msg)
			}
			if !errors.Is(err, ErrDamaged) && (!yield(c, err) || err != nil) {
				return
			}
		}
	}
}
