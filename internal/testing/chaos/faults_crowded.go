package chaos

import (
	"context"
	"errors"
	"sync"
	"syscall"
	"time"

	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// dropPackets closes nothing, and what was sent meanwhile arrives late, as TCP would have it.
func (m *member) dropPackets(lasts time.Duration) {
	m.setLinks((*proxytest.Proxy).Freeze)
	m.fleet.sleep(lasts)
	m.setLinks((*proxytest.Proxy).Heal)
}

// deploy gives each worker in turn a successor of the next release, and drains it once that is ready.
func (f *fleet) deploy() {
	var draining sync.WaitGroup
	for _, m := range f.workers {
		m.busy.Lock() // until the old process has gone, as it shares the new one's proxies
		old, id := m.process, m.id
		m.release++
		m.start()
		f.journal.draining(id)
		old.Signal(syscall.SIGTERM)
		draining.Go(func() {
			defer m.busy.Unlock()
			select {
			case <-old.Exited():
			case <-f.ctx.Done():
				old.Kill()
			}
		})
	}
	draining.Wait()
}

// repeat gives the whole of a batch whose first half was given before, once its first call has been trimmed.
// After the last batch it waits only a while, since a pool that gets no calls stops trimming.
func (f *fleet) repeat(batch Batch, caller *member) {
	key := protocol.NewKey(batch.Run, 0, 0)
	trimmed := func() bool {
		ctx, cancel := context.WithTimeout(f.ctx, time.Second)
		defer cancel()
		stream, err := f.ledStream(ctx, eventsStream)
		if err == nil {
			_, err = stream.GetLastMsgForSubject(ctx, eventPrefix+string(key))
		}
		return errors.Is(err, jetstream.ErrMsgNotFound)
	}
	const pause = 250 * time.Millisecond
	for left := 3 * lease; left > 0 && f.ctx.Err() == nil && (!f.journal.isAnswered(key) || !trimmed()); f.sleep(pause) {
		if f.fed.Load() {
			left -= pause
		}
	}
	caller.give(batch)
}
