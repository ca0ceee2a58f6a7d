package dispatch

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// maxMessageBytes bounds the message of a failure that is reported from outside.
const maxMessageBytes = 16 << 10

// errToken does not say whether the call exists, as whoever asks has shown no right to know.
var errToken = Errorf(store.ErrNotFound, "no call has this callback token: it is wrong, or its call is no longer stored")

// Answer is pool.Answer.
type Answer struct {
	By      string
	Content string
	Error   protocol.Kind
}

// Reply is what a callback's sender is told.
type Reply struct {
	Outcome protocol.CallbackOutcome
	// Misfit says how its content failed the tool's output schema, if it did.
	Misfit string
}

// FindByToken returns the outline of the call that was given a token.
func (d *Dispatcher) FindByToken(ctx context.Context, token string) (*store.Call, error) {
	key, ok := callback.Key(token)
	if !ok {
		return nil, errToken
	}
	c, err := d.store.Calls.Outline(ctx, key)
	var last *store.Event
	if err == nil {
		last, err = d.store.Events.Last(ctx, c)
	}
	if isGone(err) || err == nil && !slices.Contains(last.Callbacks, callback.Hash(token)) {
		return nil, errToken
	}
	return c, err
}

// Callback gives a result to the call that FindByToken found for token.
//
// Any try's token will do, since a service that sees one idempotency key twice keeps the first request.
// Only an earlier try's failure does not end a side effect, which the later try may yet bring about.
func (d *Dispatcher) Callback(ctx context.Context, c *store.Call, token string, answer Answer) (Reply, error) {
	hash := callback.Hash(token)
	answer.By = cmp.Or(answer.By, "callback")
	for {
		c, last, err := d.store.Reconcile(ctx, c, lifecycle.Situation{})
		switch {
		case err != nil:
			return Reply{}, err
		case !slices.Contains(last.Callbacks, hash): // trimmed just now
			return Reply{}, errToken
		case !c.After(last).Understood():
			return Reply{}, fmt.Errorf("call %s is in a state that is not understood: %w", c.Key, store.ErrNewer)
		}
		event, err := d.finishedBy(ctx, c, last, answer)
		if err != nil {
			return Reply{}, err
		}
		event.CalledBack = hash
		reply := Reply{Outcome: protocol.CallbackAccepted, Misfit: answer.misfit(event)}
		superseded := hash != last.Callbacks[len(last.Callbacks)-1] && answer.Error != "" && !d.effect(c, last).Repeatable()
		if last.Finished() || superseded {
			reply.Outcome, err = d.noteCallback(ctx, c, last, event)
			return reply, err
		}
		if _, err = d.store.Events.Append(ctx, c, last, event); err == nil {
			return reply, nil
		} else if !errors.Is(err, store.ErrLost) {
			return Reply{}, err
		}
	}
}

func (d *Dispatcher) noteCallback(ctx context.Context, c *store.Call, last *store.Event, late protocol.Event) (protocol.CallbackOutcome, error) {
	switch noted, err := d.store.Events.NoteCallback(ctx, c, last, late); {
	case err != nil:
		return "", err
	case noted:
		return protocol.CallbackLate, nil
	}
	return protocol.CallbackRepeated, nil
}

// Complete gives a parked call its result. Content that does not fit the tool's output schema is refused, so that it can be put right.
func (d *Dispatcher) Complete(ctx context.Context, key protocol.Key, answer Answer) (protocol.Result, error) {
	found, err := d.Find(ctx, key)
	if err != nil {
		return protocol.Result{}, err
	}
	for {
		c, last, err := d.store.Reconcile(ctx, found, lifecycle.Situation{})
		switch {
		case err != nil:
			return protocol.Result{}, err
		case last.Finished():
			return protocol.Result{}, Errorf(ErrConflict, "call %s is not parked: it has ended with %.200q", key, last.Result.Content)
		case last.Type != protocol.EventParked:
			return protocol.Result{}, Errorf(ErrConflict, "call %s is not parked: it is %s", key, last.State(c))
		}
		event, err := d.finishedBy(ctx, c, last, answer)
		if err != nil {
			return protocol.Result{}, err
		}
		if misfit := answer.misfit(event); misfit != "" {
			return protocol.Result{}, Errorf(ErrInvalid, "call %s is still parked, as %s", key, misfit)
		}
		if _, err = d.store.Events.Append(ctx, c, last, event); !errors.Is(err, store.ErrLost) {
			return *event.Result, err
		}
	}
}

// finishedBy returns the event with which an answer would end a call.
func (d *Dispatcher) finishedBy(ctx context.Context, c *store.Call, last *store.Event, answer Answer) (protocol.Event, error) {
	catalog, err := d.store.Config.Recent(ctx)
	switch {
	case err != nil:
		return protocol.Event{}, err
	case len(answer.Content) > catalog.Settings.MaxBodyBytes:
		return protocol.Event{}, Errorf(ErrInvalid, "the answer takes %d bytes, and the pool's limit is %d", len(answer.Content), catalog.Settings.MaxBodyBytes)
	case answer.Error != "" && !slices.Contains(protocol.Kinds(), answer.Error):
		return protocol.Event{}, Errorf(ErrInvalid, "%.40q is not a kind of error, which are %v", answer.Error, protocol.Kinds())
	}
	began, err := d.store.Events.Began(ctx, c, last)
	if err != nil {
		return protocol.Event{}, err
	}
	result, failure := answer.read(ctx, catalog.Tools[c.Name].Output)
	if failure != nil {
		failure.Message = shorten.Bytes(failure.Message, maxMessageBytes, " [cut]")
		result = protocol.Failure(c.Call, lifecycle.Failed(last.Try, d.effect(c, last), failure).Error, last.Try)
	}
	result = result.For(c.Call)
	result.Attempts, result.Worker = last.Try, last.Worker
	result.QueuedMS, result.RanMS = protocol.Milliseconds(began.Sub(c.Queued)), protocol.Milliseconds(d.store.Now().Sub(began))
	return protocol.Event{Type: protocol.EventFinished, Try: last.Try, By: fmt.Sprintf("%.200s", answer.By), ByToken: tokenOf(ctx).Name, Result: &result}, nil
}

// effect is that which the call's try recorded, or between tries its tool's.
func (d *Dispatcher) effect(c *store.Call, last *store.Event) protocol.Effect {
	return cmp.Or(last.Effect, d.store.Known().Tools[c.Name].Effect)
}

// misfit says why an answer that was given as a success made an event that is a failure, or is empty.
func (a Answer) misfit(finished protocol.Event) string {
	if a.Error != "" || finished.Result.Error == nil {
		return ""
	}
	return finished.Result.Error.Message
}

// read passes an answer through a tool with the given output schema, so that it is checked as a worker's would be.
func (a Answer) read(ctx context.Context, output json.RawMessage) (protocol.Result, *protocol.Error) {
	content := callback.Hide(strings.ToValidUTF8(a.Content, "\uFFFD"))
	if a.Error != "" {
		return protocol.Result{}, &protocol.Error{Kind: a.Error, Message: strings.TrimSpace(content)}
	}
	give := func(context.Context, json.RawMessage) (protocol.Result, error) {
		return protocol.Result{Content: content}, nil
	}
	result, err := tools.Raw(protocol.ToolSpec{Name: "answer", Description: "Gives the answer.", Output: output}, give).Run(ctx, nil)
	if err != nil {
		return protocol.Result{}, protocol.Classify(err)
	}
	return result, nil
}
