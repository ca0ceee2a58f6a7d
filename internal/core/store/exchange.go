package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"math"
	"slices"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Exchange is what one run adds to its thread, without the large bodies that no model is shown. A thread's
// exchanges share a subject filter, so one consumer reads them all. Each can be rebuilt from its run.
//
// They are stored in the order of their links, so only the links after the newest may lack one.
// None is replaced in the broker, where an erase could no longer overwrite it.
type Exchange struct {
	header
	Run   string `json:"run"`
	Nonce string `json:"nonce"`
	Scope string `json:"scope,omitempty"`
	// Link is the sequence of the run's link. Step and Status are those of its last step.
	Link   uint64             `json:"link"`
	Step   uint64             `json:"step"`
	Status protocol.RunStatus `json:"status"`

	Messages []protocol.Message `json:"messages,omitempty"`
	// Abridged has the positions of the messages whose results are not whole.
	Abridged []int `json:"abridged,omitempty"`
	// State has only the entries that the run set.
	State map[string]json.RawMessage `json:"state,omitempty"`

	// Damaged says that its messages and state could not be read.
	Damaged bool `json:"-"`
}

// conversationOwner is the subject, without the pool's prefix, under which a thread's exchanges and summaries lie.
// It is among those of runs, under an id that no run has. A run without a thread has its own.
func conversationOwner(r *Run) string { return "run.~threads." + cmp.Or(r.Thread, "~"+r.Nonce) }

func exchangeOwner(r *Run) string { return conversationOwner(r) + "." + r.Nonce }

// PutExchange stores the exchange of one of a thread's runs, unless that run has been removed.
func (s Runs) PutExchange(ctx context.Context, thread string, e *Exchange) error {
	owner := exchangeOwner(&Run{Thread: thread, Nonce: e.Nonce})
	data, err := s.pack(ctx, owner+".blob", e, func() record {
		return &Exchange{Run: e.Run, Nonce: e.Nonce, Scope: e.Scope, Link: e.Link, Step: e.Step, Status: e.Status}
	})
	if err == nil {
		err = s.put(ctx, s.prefix+owner+".exchange", data)
	}
	if err != nil {
		return err
	}
	return s.dropIfRemoved(ctx, e.Run, e.Nonce, owner)
}

// dropIfRemoved overwrites what was just stored under owner for a run that is gone. Whoever removes a run
// looks under owner afterwards, so one of the two sees the other's write.
func (s Runs) dropIfRemoved(ctx context.Context, run, nonce, owner string) error {
	msg, err := s.get(ctx, runs, query{Last: s.runSubject(run, "head")})
	var outline Run
	if err == nil {
		err = decode(msg.Data, &outline)
	}
	if unless(err, ErrNotFound) != nil || outline.Nonce == nonce {
		return err
	}
	_, err = s.overwriteAll(ctx, runs, s.prefix+owner+".>", math.MaxUint64, nil)
	return err
}

// Exchanges returns a thread's exchanges from that of a link on, the oldest first.
func (s Runs) Exchanges(ctx context.Context, thread string, link uint64) ([]*Exchange, error) {
	var all []*Exchange
	for msg, err := range s.bulk(ctx, runs, s.prefix+conversationOwner(&Run{Thread: thread})+".*.exchange", link) {
		e := &Exchange{}
		if err == nil {
			err = decode(msg.Data, e)
		}
		if err != nil {
			return nil, err
		}
		if e.Link < link {
			continue
		}
		err = s.unpack(ctx, e)
		e.Damaged = errors.Is(err, ErrDamaged) // as it is while its run is being erased
		if err != nil && !e.Damaged {
			return nil, err
		}
		all = append(all, e)
	}
	// Two processes may each store a run's exchange, and a failed run may go on. The one with the latest step holds.
	slices.SortFunc(all, func(a, b *Exchange) int { return cmp.Or(cmp.Compare(a.Link, b.Link), cmp.Compare(b.Step, a.Step)) })
	return slices.CompactFunc(all, func(a, b *Exchange) bool { return a.Link == b.Link }), nil
}

// LeaveThread removes a run's exchange, and every summary of its conversation. Call it before the run is deleted,
// which may be interrupted, and again afterwards, for what was being written meanwhile.
func (s Runs) LeaveThread(ctx context.Context, r *Run) error {
	through, err := s.fenceSummaries(ctx, r)
	if err == nil {
		err = s.purge(ctx, runs, s.prefix+summaryOwner(r)+".>", through)
	}
	if err != nil {
		return err
	}
	return s.purge(ctx, runs, s.prefix+exchangeOwner(r)+".>", through)
}

// ForgetThread removes the exchanges and summaries of a conversation that expired with the link at seq.
func (s Runs) ForgetThread(ctx context.Context, name string, seq uint64) error {
	return s.purge(ctx, runs, s.prefix+conversationOwner(&Run{Thread: name})+".>", seq)
}
