package pool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"iter"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/seqs"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Record is a call with its result, or with what it is doing. Its JSON is the export format.
type Record struct {
	protocol.Result
	// Args are those that the worker got, so an approver's if they were changed.
	Args     json.RawMessage   `json:"args"`
	Scope    string            `json:"scope,omitempty"`
	Meta     map[string]string `json:"meta,omitempty"`
	ReplayOf protocol.Key      `json:"replay_of,omitempty"`
	// Submitted and Finished are by the broker's clock.
	Submitted time.Time `json:"submitted,omitzero"`
	Finished  time.Time `json:"finished,omitzero"`
	// Priority is empty for normal.
	Priority protocol.Priority `json:"priority,omitempty"`
	// Happened says whether a failed call took effect. It is nil until an unknown outcome is
	// resolved, or a late answer is a success.
	Happened *bool `json:"happened,omitempty"`
	// Thread is the conversation that the call belongs to, if it has one.
	Thread string `json:"thread,omitempty"`
	// ForkOf is the parent of the run that made the call or the one that it replays, if that is a fork.
	ForkOf string `json:"fork_of,omitempty"`
	// MayRepeat is the key of a fork's call, if this one was held because it may be the same.
	MayRepeat protocol.Key `json:"may_repeat,omitempty"`
}

// Life is all that a pool knows of one call.
type Life struct {
	Record
	// Asked holds the arguments as they were submitted, if Args differ.
	Asked json.RawMessage `json:"asked,omitempty"`
	// Due is when a pending call's deadline, or its wait for approval, ends.
	Due time.Time `json:"due,omitzero"`
	// Events is the call's log, with only the last of its checkpoints, and then any answers that came too late, and its resolutions.
	Events []protocol.Event `json:"events"`
	// WaitsFor is why a queued or retrying call is not running.
	WaitsFor protocol.Reason `json:"waits_for,omitempty"`
	// Serial is the call's key under its tool's serial setting.
	Serial string `json:"serial,omitempty"`
	// Session is the name of the call's session.
	Session string `json:"session,omitempty"`
	// Progress is the last stored report of its tool.
	Progress *protocol.Progress `json:"progress,omitempty"`
}

// History yields the calls that match f and were stored when it began, each once, in bounded memory.
// An error ends it. A Run or Tool that the pool does not know is ErrNotFound.
func (p *Pool) History(ctx context.Context, f Filter) iter.Seq2[Record, error] {
	return p.records(ctx, p.search(ctx, f, false))
}

// records fills in outlines one at a time, as their bodies may be large.
func (p *Pool) records(ctx context.Context, entries iter.Seq2[*history.Entry, error]) iter.Seq2[Record, error] {
	return seqs.Map(entries, func(e *history.Entry) (Record, error) { return p.listed(ctx, e) }, errRemoved)
}

var errRemoved = errors.New("the call has been removed since its outline was read")

// listed is record for an outline that may have been read long before. It fails rather than give a call without its body.
func (p *Pool) listed(ctx context.Context, e *history.Entry) (Record, error) {
	apart := e.Call.Blob != nil || e.Call.ArgsInFirst || e.Last.Blob != nil
	record, err := p.record(ctx, e)
	if err != nil || !apart {
		return record, err
	}
	gone, err := p.stored().Calls.Trimmed(ctx, e.Call) // a call goes before its body
	if gone {
		err = errRemoved
	}
	return record, err
}

// Life returns one call's whole life.
func (p *Pool) Life(ctx context.Context, key protocol.Key) (Life, error) {
	e, err := p.entry(ctx, key)
	if err != nil {
		return Life{}, err
	}
	record, err := p.record(ctx, e)
	if err != nil {
		return Life{}, err
	}
	life := Life{Record: record, Asked: e.Call.Asked, Serial: e.Call.Serial}
	if e.Call.Session != "" { // the name is stored as a serial key
		life.Serial, life.Session = "", e.Call.Serial
	}
	if !e.Last.Finished() {
		life.Due = e.Call.Due().UTC()
	}
	if record.State == protocol.StateQueued || record.State == protocol.StateRetrying {
		if life.WaitsFor, err = p.waitsFor(ctx, e.Call, record.State); err != nil {
			return Life{}, err
		}
	}
	events, err := p.stored().Events.Log(ctx, e.Call)
	life.Events = append([]protocol.Event{}, events...)
	for _, event := range events {
		life.Progress = cmp.Or(event.Progress, life.Progress)
	}
	return life, err
}

func (p *Pool) record(ctx context.Context, e *history.Entry) (Record, error) {
	c := e.Call
	if err := p.stored().Calls.Load(ctx, c); errors.Is(err, store.ErrDamaged) { // trimmed since it was listed
		c.Args = protocol.ArgsFromText("[the arguments are no longer stored]")
	} else if err != nil {
		return Record{}, err
	}
	result, err := p.dispatcher().Result(ctx, c, e.Last)
	record := Record{Result: result, Args: c.Args, Scope: c.Scope, Meta: c.Meta, ReplayOf: c.ReplayOf, Submitted: c.Submitted.UTC(), Priority: c.Priority, Thread: c.Thread, ForkOf: c.ForkOf, MayRepeat: c.MayRepeat}
	if e.Last.Finished() {
		record.Finished, record.Happened = e.Last.Time.UTC(), e.Happened
	}
	return record, err
}
