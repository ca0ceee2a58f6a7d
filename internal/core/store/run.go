package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Run is the start of an agent's run, written once. Its steps follow in a compare-and-set log.
type Run struct {
	header
	ID string `json:"id"`
	// Nonce tells this run from any other that has had its id.
	Nonce  string            `json:"nonce"`
	Thread string            `json:"thread,omitempty"`
	Scope  string            `json:"scope,omitempty"`
	Meta   map[string]string `json:"meta,omitempty"`
	Model  string            `json:"model"`
	System string            `json:"system,omitempty"`
	// Priority is that of its calls.
	Priority protocol.Priority `json:"priority,omitempty"`
	// Middleware names what a resume must bring along.
	Middleware []string `json:"middleware,omitempty"`
	// Setup is whatever else the run's starter needs in order to resume it.
	Setup json.RawMessage `json:"setup,omitempty"`
	// Input is the messages that the run begins with.
	Input []protocol.Message `json:"input,omitempty"`
	// Fork is set if the run begins with another's turns.
	Fork *Fork `json:"fork,omitempty"`

	Time time.Time `json:"-"`
	Seq  uint64    `json:"-"`
}

// Step is one entry in a run's log. The zero Step is the state of a run with none.
type Step struct {
	header
	// Token tells one writer's step from another's.
	Token  string             `json:"token"`
	Status protocol.RunStatus `json:"status"`
	// Next is where the loop goes on.
	Next string `json:"next,omitempty"`
	// Messages join the conversation. Each entry of State replaces the one of its name.
	Messages []protocol.Message         `json:"messages,omitempty"`
	State    map[string]json.RawMessage `json:"state,omitempty"`
	// Usage is the whole run's so far.
	Usage  protocol.Usage  `json:"usage"`
	Answer string          `json:"answer,omitempty"`
	Value  json.RawMessage `json:"value,omitempty"`
	Error  string          `json:"error,omitempty"`
	// Held are the calls that a paused run waits for.
	Held []protocol.Call `json:"held,omitempty"`
	// Kept adds to the results of the open turn and of background calls, which the pool may trim before they join the conversation.
	Kept map[protocol.Key]Kept `json:"kept,omitempty"`
	// WrapsResults says that the step's writer had a middleware that may change a call's result, as by redacting it.
	WrapsResults bool `json:"wraps_results,omitempty"`
	// Past is set in a fork's first step. Taken maps the keys of its calls to the records that have answered them.
	Past  *Past                         `json:"past,omitempty"`
	Taken map[protocol.Key]protocol.Key `json:"taken,omitempty"`

	Time time.Time `json:"-"`
	Seq  uint64    `json:"-"`
}

// Kept is a call's result as the pool gave it, before any wrapper.
type Kept struct {
	Result protocol.Result `json:"result"`
	// Note says what an approver changed.
	Note string `json:"note,omitempty"`
}

// Ended reports whether the run can never go on.
func (s *Step) Ended() bool { return s.Status == protocol.RunOK || s.Status == protocol.RunCancelled }

func (s *link) runSubject(id, part string) string { return s.prefix + "run." + id + "." + part }

// Create stores a run's start, or returns ErrLost if its id is taken.
func (s Runs) Create(ctx context.Context, r *Run) error {
	data, err := s.pack(ctx, "run."+r.ID+".blob", r, func() record { return &Run{ID: r.ID, Nonce: r.Nonce} })
	if err != nil {
		return err
	}
	r.Seq, err = s.swap(ctx, runs, 0, s.runSubject(r.ID, "head"), data)
	r.Time = s.Now()
	return err
}

// Get returns a run's start, or ErrNotFound.
func (s Runs) Get(ctx context.Context, id string) (*Run, error) {
	msg, err := s.get(ctx, runs, query{Last: s.runSubject(id, "head")})
	if err != nil {
		return nil, err
	}
	return s.decodeRun(ctx, msg)
}

// Latest returns a run's start and the outline of its last step, or a nil start if there is no such run.
func (s Runs) Latest(ctx context.Context, id string) (*Run, *Step, error) {
	head, err := s.Get(ctx, id)
	if err != nil {
		return nil, nil, unless(err, ErrNotFound)
	}
	last, err := s.LastStep(ctx, id)
	return head, last, err
}

// List yields the starts of the runs in a span, the newest first. If its To is zero, it has no end.
func (s Runs) List(ctx context.Context, span Span) iter.Seq2[*Run, error] {
	heads := seqs.Lazy(func() (iter.Seq2[message, error], error) {
		extent, err := s.state(ctx, runs, "")
		within := Span{max(span.From, extent.First), cmp.Or(span.To, extent.Last+1)}
		return s.backward(ctx, runs, s.runSubject("*", "head"), within), err
	})
	return seqs.Map(heads, func(msg message) (*Run, error) { return s.decodeRun(ctx, msg) })
}

// At returns the start of the run that has a sequence, or ErrNotFound.
func (s Runs) At(ctx context.Context, seq uint64) (*Run, error) {
	msg, err := s.get(ctx, runs, query{Seq: seq})
	if err != nil {
		return nil, err
	}
	if !subjectMatches(s.runSubject("*", "head"), msg.Subject) {
		return nil, ErrNotFound
	}
	return s.decodeRun(ctx, msg)
}

func (s *link) decodeRun(ctx context.Context, msg message) (*Run, error) {
	r := &Run{Time: msg.Time, Seq: msg.Seq}
	if err := decode(msg.Data, r); err != nil {
		return nil, err
	}
	return r, s.unpack(ctx, r)
}

// AppendStep adds a step if last is still the run's last, and else returns ErrLost.
func (s Runs) AppendStep(ctx context.Context, run string, last, next *Step) error {
	next.Token = protocol.NewID()
	data, err := s.pack(ctx, "run."+run+".blob", next, func() record {
		return &Step{Token: next.Token, Status: next.Status, Next: next.Next, Usage: next.Usage, Error: opening(next.Error)}
	})
	if err != nil {
		return err
	}
	next.Seq, err = s.swap(ctx, runs, last.Seq, s.runSubject(run, "log"), data)
	next.Time = s.Now()
	return err
}

// LastStep returns the outline of a run's last step.
func (s Runs) LastStep(ctx context.Context, run string) (*Step, error) {
	msg, err := s.get(ctx, runs, query{Last: s.runSubject(run, "log")})
	if errors.Is(err, ErrNotFound) {
		return &Step{}, nil
	}
	if err != nil {
		return nil, err
	}
	step := &Step{Time: msg.Time, Seq: msg.Seq}
	return step, decode(msg.Data, step)
}

// Steps yields a run's steps that come after sequence seq.
func (s Runs) Steps(ctx context.Context, run string, seq uint64) iter.Seq2[*Step, error] {
	return seqs.Map(s.scan(ctx, runs, s.runSubject(run, "log"), seq+1), func(msg message) (*Step, error) {
		step := &Step{Time: msg.Time, Seq: msg.Seq}
		return step, errors.Join(decode(msg.Data, step), s.unpack(ctx, step))
	})
}

// WatchSteps calls hear, which must not block, when a run gains a step. Any call may be missed.
func (s Runs) WatchSteps(run string, hear func()) (stop func(), err error) {
	return s.listen(s.prefix+"liverun."+run, func(*nats.Msg) { hear() })
}

// Status is the status of a run whose last step this is.
func (s Runs) Status(ctx context.Context, r *Run, last *Step) (protocol.RunStatus, error) {
	if last.Status != "" && last.Status != protocol.RunRunning {
		return last.Status, nil
	}
	drivers, _, err := s.alive(ctx, "driver."+r.ID)
	if lease := s.Settings().Lease; len(drivers) > 0 || s.Now().Sub(r.Time) < lease || s.Now().Sub(last.Time) < lease {
		return protocol.RunRunning, err
	}
	return protocol.RunInterrupted, err
}
