package dispatch

import (
	"context"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Part is consecutive calls of one batch, which may have others before and after them.
type Part struct {
	Turn  Turn
	Calls []protocol.Call
	// OnStored is called once the broker has every call. Some may have been answered by then.
	OnStored func()
	// OnAnswer is called for each call that has its result, or is not to be waited for. Its calls may overlap.
	OnAnswer func(protocol.Key, *Ticket)
}

// RunPart stores a part's calls in order, and returns when each has been answered, or one cannot be.
// The end of waiting stops only the wait: the calls are still stored, unless storing ends too.
func (d *Dispatcher) RunPart(storing, waiting context.Context, part Part) error {
	turn := part.Turn
	if len(part.Calls) > 0 {
		_, turn.First = part.Calls[0].Key.Position()
		turn.Count, turn.Single = len(part.Calls), turn.First == 0 && len(part.Calls) == 1
	}
	session, err := d.Begin(turn)
	if err != nil {
		return err
	}
	defer session.End()
	waiting, stopWaiting := context.WithCancelCause(waiting)
	defer stopWaiting(nil)

	var stored errgroup.Group
	var answered sync.WaitGroup
	await := func(key protocol.Key, ticket *Ticket) {
		if err := ticket.Await(waiting); err != nil {
			stopWaiting(err)
			return
		}
		part.OnAnswer(key, ticket)
	}
	err = session.submitAll(storing, part.Calls, func(key protocol.Key, ticket *Ticket) {
		stored.Go(func() error {
			if _, err := ticket.Stored(storing); err != nil {
				ticket.span.EndWith(err)
				return err
			}
			answered.Go(func() { await(key, ticket) })
			return nil
		})
	})
	if failed := stored.Wait(); err == nil {
		err = failed
	}
	if err == nil {
		part.OnStored()
	} else {
		stopWaiting(err)
	}
	answered.Wait()
	if err != nil {
		return err
	}
	return context.Cause(waiting)
}

// submitAll sends calls one by one until one is new, so that a batch which conflicts with the stored one runs nothing.
func (s *Session) submitAll(ctx context.Context, calls []protocol.Call, sent func(protocol.Key, *Ticket)) error {
	attaching := !s.turn.Fresh
	for _, call := range calls {
		ticket, err := s.Submit(ctx, call)
		if err == nil && attaching {
			attaching, err = ticket.Stored(ctx)
		}
		if err != nil {
			return err
		}
		sent(call.Key, ticket)
	}
	return nil
}
