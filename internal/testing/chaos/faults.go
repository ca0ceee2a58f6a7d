package chaos

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"syscall"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// arm waits until the fault's target has recovered from its last, and then has the fault strike
// once the batch is under way. Faults with different targets overlap.
func (f *fleet) arm(batch Batch, caller *member) {
	fault := *batch.Fault
	worker := f.workers[fault.Target%len(f.workers)]
	var (
		target  sync.Locker = new(sync.Mutex)
		inflict func(*Strike)
	)
	switch fault.Kind {
	case KillWorker:
		target, inflict = &worker.busy, func(s *Strike) { s.Worker = worker.id; worker.kill(fault.Lasts / 4) }
	case FreezeWorker:
		target, inflict = &worker.busy, func(s *Strike) { s.Worker = worker.id; worker.freeze(fault.Lasts) }
	case CutWorker:
		target, inflict = &worker.busy, func(s *Strike) { s.Worker = worker.id; worker.cutOff(fault.Lasts) }
	case DropWorker:
		target, inflict = &worker.busy, func(s *Strike) { s.Worker = worker.id; worker.dropPackets(fault.Lasts) }
	case DropCaller:
		target, inflict = &caller.busy, func(*Strike) { caller.dropPackets(fault.Lasts) }
	case KillScheduler, FreezeScheduler:
		inflict = func(s *Strike) { f.strikeScheduler(s, fault.Lasts) }
	case Deploy:
		inflict = func(*Strike) { f.deploying.Lock(); defer f.deploying.Unlock(); f.deploy() }
	case RepeatBatch:
		inflict = func(*Strike) { f.repeat(batch, caller) }
	case KillCaller:
		target, inflict = &caller.busy, func(*Strike) { caller.kill(fault.Lasts / 4) }
	case CutCaller:
		target, inflict = &caller.busy, func(*Strike) { caller.cutOff(fault.Lasts) }
	case KillRedis:
		target, inflict = &f.redisBusy, func(*Strike) { f.redis.Kill(); f.sleep(fault.Lasts); f.redis.Restart() }
	case KillLeader:
		target, inflict = &f.nodesBusy, func(*Strike) { f.killLeader(fault) }
	case DeleteConsumer:
		inflict = func(*Strike) { f.deleteConsumer(batch.Calls[fault.Target%len(batch.Calls)].Name) }
	case CancelCalls:
		inflict = func(*Strike) { f.cancelCalls(batch) }
	case CancelBatch:
		inflict = func(*Strike) { f.cancelBatch(batch) }
	}
	target.Lock()
	if f.scheduled && (replacesScheduler(fault.Kind) || target == &worker.busy && worker.id == f.leaseHolder()) {
		f.lull()
	}
	f.striking.Go(func() {
		defer target.Unlock()
		select {
		case <-f.journal.batches[batch.Run].underWay:
		case <-f.ctx.Done():
			return
		}
		f.sleep(fault.After)
		strike := Strike{Kind: fault.Kind, From: time.Now()}
		if inflict(&strike); fault.Kind != KillWorker && fault.Kind != KillScheduler {
			strike.Until = time.Now()
		}
		f.journal.struck(strike)
	})
}

func (m *member) kill(lasts time.Duration) {
	m.process.Kill()
	m.fleet.sleep(lasts)
	m.start()
}

func (m *member) freeze(lasts time.Duration) {
	m.process.Signal(syscall.SIGSTOP)
	m.fleet.sleep(lasts)
	m.process.Signal(syscall.SIGCONT)
}

// cutOff first holds back the broker's answers, so that some writes land unknown to their writer.
func (m *member) cutOff(lasts time.Duration) {
	m.setLinks((*proxytest.Proxy).Deafen)
	m.fleet.sleep(2 * usualCall)
	m.setLinks((*proxytest.Proxy).Cut)
	m.fleet.sleep(lasts)
	m.setLinks((*proxytest.Proxy).Heal)
}

// killLeader returns once all replicas have caught up, since a pool outlives the loss of only one node at a time.
func (f *fleet) killLeader(fault Fault) {
	node := f.nodes[0]
	stream := []string{eventsStream, callsStream, workersStream}[fault.Target%3]
	f.until(stream+" has a leader", func(ctx context.Context) error {
		cluster, err := f.cluster(ctx, stream)
		for _, n := range f.nodes {
			if n.Name == cluster.Leader {
				node = n
			}
		}
		return err
	})
	node.Kill()
	f.sleep(fault.Lasts)
	node.Restart()
	f.awaitReplicas()
}

func (f *fleet) deleteConsumer(tool string) {
	f.until("the consumer of "+tool+" is deleted", func(ctx context.Context) error {
		return f.js.DeleteConsumer(ctx, callsStream, tool)
	})
}

// cancelCalls cancels each call at its own moment, so that cancels race submits, claims, retries and results.
func (f *fleet) cancelCalls(batch Batch) {
	var cancelling sync.WaitGroup
	for i := range batch.Calls {
		cancelling.Go(func() {
			key := protocol.NewKey(batch.Run, 0, i)
			f.sleep(usualCall * time.Duration(i) / time.Duration(len(batch.Calls)))
			f.journal.cancelling(key, false)
			switch result, err := f.pool.Cancel(f.ctx, key); {
			case err == nil:
				f.journal.cancelReturned(key, result)
			case !errors.Is(err, pool.ErrNotFound): // its caller has not stored it yet
				f.abort(fmt.Errorf("cannot cancel %s: %w", key, err))
			}
		})
	}
	cancelling.Wait()
}

func (f *fleet) cancelBatch(batch Batch) {
	for i := range batch.Calls {
		f.journal.cancelling(protocol.NewKey(batch.Run, 0, i), true)
	}
	results, err := f.pool.CancelRun(f.ctx, batch.Run)
	if err != nil {
		f.abort(fmt.Errorf("cannot cancel %s: %w", batch.Run, err))
	}
	for _, result := range results {
		f.journal.cancelReturned(result.Key, result)
	}
}
