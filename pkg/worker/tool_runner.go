package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/session"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// repairPause keeps a queue that refuses every pull from being asked in a tight loop.
const repairPause = 100 * time.Millisecond

// toolRunner is one tool on one worker: its slots, and its chain.
type toolRunner struct {
	worker   *Worker
	tool     *tools.Tool
	spec     protocol.ToolSpec
	declared store.Declared
	// disagrees says that a different spec on another worker has been logged.
	// orphanedFor counts the checks in a row that wanted successor in place of the stored spec. Only keepSpecs uses them.
	disagrees   bool
	successor   store.Declared
	orphanedFor int
	handler     middleware.Handler
	// triesAhead says that a call's first try is made ahead of the chain. See firstTry.
	triesAhead bool
	checkArgs  func(json.RawMessage) (json.RawMessage, error)
	timedOut   error
	// denied says that the worker's rules refuse every call of the tool.
	denied      bool
	eligibility eligibility
	filing      room.Filing
	holds       holds
	speed       speed
	// given holds the secrets of the tool's earlier tries, which it may have kept in a client.
	given secrets.Memory
	// host is nil unless the tool has sessions.
	host *session.Host

	puller    atomic.Pointer[store.Puller]
	repairing atomic.Bool
	// noQueue says that the broker has refused to make the tool's queue. keepSpecs asks again.
	noQueue atomic.Bool
	// readsLogFirst is set while deliveries are of calls that have ended. Those come in long runs, as from a
	// new consumer, and reading a log costs less than a chain and a refused write.
	readsLogFirst atomic.Bool
	stuck         atomic.Int64 // slots held by nothing but a try that will not stop
	sharers       atomic.Int64 // workers that share the tool's rate
}

func newToolRunner(w *Worker, tool *tools.Tool) *toolRunner {
	spec := tool.Spec()
	denied := !middleware.Allowed(spec.Name, w.config.Allow, w.config.Deny)
	return &toolRunner{
		worker: w, tool: tool, spec: spec, declared: store.Declare(spec), handler: w.config.chain(spec)(enterGate),
		denied: denied, triesAhead: !denied && !w.config.stepsIn(spec), eligibility: eligibility{changed: make(chan struct{})},
		speed: speed{epoch: time.Now()}, host: session.HostOf(tool), checkArgs: tool.CheckArgs,
		timedOut: &protocol.Error{
			Kind: protocol.KindTimeout, Message: "it gave no answer within " + spec.Timeout.String(), Cause: context.DeadlineExceeded,
		},
	}
}

// pull takes the tool's calls whenever the worker is eligible for them, until ctx ends.
func (s *toolRunner) pull(ctx context.Context, pulling func()) error {
	puller := s.worker.store.Queues.NewPuller(s.spec.Name, s.spec.Concurrency, func(d store.Delivery) {
		s.worker.running.group.Add(1)
		s.worker.handlers.Go(func() { s.handle(d) })
	})
	s.worker.sharedSlots.Add(puller)
	s.puller.Store(puller)
	pulling = sync.OnceFunc(pulling)
	for ctx.Err() == nil {
		changed, obstacle := s.eligibility.get()
		phase, end := context.WithCancel(ctx)
		go func() {
			defer end()
			select {
			case <-changed:
			case <-phase.Done():
			}
		}()
		if obstacle != nil {
			pulling()
			<-phase.Done()
		} else if err := puller.Run(phase, pulling, s.repair); err != nil {
			end()
			return err
		}
	}
	return nil
}

// repair brings back the tool's queue, and the tool too if the broker has lost it.
func (s *toolRunner) repair(ctx context.Context) {
	s.repairing.Store(true)
	st := s.worker.store
	catalog, err := st.Config.Read(ctx)
	if err == nil {
		if spec, known := catalog.Tools[s.spec.Name]; known { // it may be a newer worker's
			err = st.Queues.Ensure(ctx, spec)
		} else {
			err = s.register(ctx)
		}
	}
	s.repairing.Store(err != nil && ctx.Err() == nil)
	if err != nil && ctx.Err() == nil {
		s.worker.log.Error().Err(err).Str("tool", s.spec.Name).Msg("cannot reach the tool's queue")
	}
	_ = sleep.For(ctx, repairPause)
}

func (s *toolRunner) countSharers(ctx context.Context, lease time.Duration) error {
	if s.spec.Rate.Count == 0 {
		return nil
	}
	roster, err := s.worker.store.Presence.Roster(ctx, lease/8)
	if err == nil {
		s.sharers.Store(int64(roster.Serving(s.spec.Name)))
	}
	return err
}

func (s *toolRunner) ready() error {
	if err := s.unavailable(); err != nil && !s.noQueue.Load() { // a restart would not help that
		return fmt.Errorf("tool %s cannot run: %w", s.spec.Name, err)
	}
	if s.repairing.Load() {
		return fmt.Errorf("the queue of tool %s is out of reach", s.spec.Name)
	}
	if slots := s.slots(); slots.Stuck >= slots.Total {
		return fmt.Errorf("every slot of tool %s is held by a try that will not stop", s.spec.Name)
	}
	return s.checkDemand()
}

func (s *toolRunner) slots() protocol.Slots {
	slots := protocol.Slots{Total: s.spec.Concurrency, Stuck: int(s.stuck.Load()), Quick: s.quick()}
	if puller := s.puller.Load(); puller != nil {
		slots.Busy = puller.Busy()
	}
	return slots
}
