package api

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/server/access"
	"github.com/toolpool-dev/toolpool/internal/server/runner"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// eventID places an event in what is stored, so it means the same on every server.
type eventID struct {
	// seq is that of the run's start or of a step, and n counts the events made of it.
	seq, n uint64
}

func (id eventID) String() string { return fmt.Sprintf("%d.%d", id.seq, id.n) }

func (id eventID) after(other eventID) bool {
	return cmp.Or(cmp.Compare(id.seq, other.seq), cmp.Compare(id.n, other.n)) > 0
}

func lastEventID(r *http.Request) (id eventID, err error) {
	if text := r.Header.Get("Last-Event-ID"); text != "" {
		if _, err := fmt.Sscanf(text, "%d.%d", &id.seq, &id.n); err != nil || id.String() != text {
			return id, badRequest("Last-Event-ID %.40q is not the id of an event, which looks like 41.0", text)
		}
	}
	return id, nil
}

// follower sends one client a run's stored steps, and between them the news of its calls.
type follower struct {
	*server
	run *access.Run
	out *eventStream
	// had is the last event that the client had before this stream.
	had   eventID
	last  *store.Step
	turns int
	turn  *turnWatcher
}

func (s *server) followRun(w http.ResponseWriter, r *http.Request) error {
	had, err := lastEventID(r)
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	defer context.AfterFunc(s.stopping, cancel)() // the client goes on at another server
	run, err := s.pool.FindRun(ctx, r.PathValue("id"))
	if err != nil {
		return err
	}
	f := &follower{server: s, run: run, out: &eventStream{w: w}, had: had, last: &store.Step{}, turn: &turnWatcher{}, turns: run.FirstTurn()}
	err = f.follow(ctx)
	switch {
	case f.out.begun:
		if err != nil && ctx.Err() == nil {
			s.log.Warn().Err(err).Str("run", run.ID).Msg("an event stream broke off")
		}
	case err != nil:
		return err
	default:
		w.WriteHeader(http.StatusNoContent) // this stops an EventSource from coming back
	}
	return nil
}

func (f *follower) follow(ctx context.Context) error {
	stepped := make(chan struct{}, 1)
	stop, err := f.run.WatchSteps(func() { offer(stepped, struct{}{}) })
	if err != nil {
		return err
	}
	defer stop()
	defer func() { f.turn.close() }()
	f.sendStored(eventID{f.run.Seq, 0}, agent.Event{Type: agent.EventStart})
	for i := range f.run.Input {
		if f.run.FirstTurn() == 0 { // a later fork's new prompt comes in its first step
			f.sendStored(eventID{f.run.Seq, uint64(i) + 1}, agent.Event{Type: agent.EventMessage, Message: &f.run.Input[i]})
		}
	}
	for {
		if ended, err := f.catchUp(ctx); ended || err != nil {
			return err
		}
		if err := f.relayNews(ctx, stepped); err != nil {
			return err
		}
	}
}

// catchUp sends the steps that are new, and reports whether the run has ended or paused.
func (f *follower) catchUp(ctx context.Context) (ended bool, err error) {
	for step, err := range f.run.Steps(ctx, f.last.Seq) {
		if err != nil {
			return false, err
		}
		f.last = step
		for i, message := range step.Messages {
			f.sendStored(eventID{step.Seq, uint64(i)}, agent.Event{Type: agent.EventMessage, Message: &message})
			if message.Role == protocol.RoleAssistant {
				f.turns++
			}
			f.turn.close()
			f.turn = &turnWatcher{run: f.run, number: f.turns - 1, calls: message.Calls, tell: f.sendUpdate}
		}
	}
	status, err := f.run.Status(ctx, f.last)
	if err != nil || status == protocol.RunRunning || status == protocol.RunInterrupted && runner.StartedByServer(f.run.Run) {
		return false, err
	}
	last := f.last
	outcome := agent.Outcome{Status: status, Answer: last.Answer, Value: last.Value, Error: last.Error, Held: last.Held, Usage: last.Usage}
	if status == protocol.RunCancelled { // its last step does not count the calls that the cancel ended
		run, err := f.run.Read(ctx)
		if err != nil {
			return false, err
		}
		outcome.Usage = run.Usage
	}
	id := eventID{last.Seq, uint64(len(last.Messages))}
	if last.Seq == 0 {
		id = eventID{f.run.Seq, uint64(len(f.run.Input)) + 1}
	}
	f.sendStored(id, agent.Event{Type: agent.EventDone, Outcome: &outcome})
	return true, nil
}

// relayNews returns when the run may have a new step. Any news can be missed, so it also returns
// after a while, and starts by reading the calls.
func (f *follower) relayNews(ctx context.Context, stepped <-chan struct{}) error {
	f.out.keepAlive()
	if err := f.turn.poll(ctx); err != nil {
		return err
	}
	again := time.After(f.turn.pause(min(f.public.Settings().Lease/2, 5*time.Second)))
	for {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-stepped:
			return nil
		case <-again:
			return nil
		case news := <-f.turn.news:
			if err := f.turn.relay(ctx, news); err != nil {
				return err
			}
		}
	}
}

func (f *follower) sendStored(id eventID, event agent.Event) {
	event.Run = f.run.ID
	if id.after(f.had) {
		f.out.send(id.String(), event)
	}
}

func (f *follower) sendUpdate(update protocol.Update) {
	f.out.send("", agent.Event{Type: agent.EventCall, Run: f.run.ID, Call: &update})
}

// offer drops an item that there is no room for.
func offer[T any](to chan<- T, item T) {
	select {
	case to <- item:
	default:
	}
}
