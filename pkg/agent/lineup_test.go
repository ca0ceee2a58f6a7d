package agent

import (
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// lineUp takes n calls through a wrapper. It returns the order of their submissions, and how long all took.
func lineUp(t *testing.T, n int, serial bool, wrapper func(i int, next func())) (order []int, took time.Duration) {
	t.Helper()
	line := newLineup(true)
	var running sync.WaitGroup
	for i := range n {
		p := line.add(serial)
		running.Go(func() {
			defer p.arrive()
			wrapper(i, func() {
				if serial {
					p.awaitEarlierSerial(t.Context())
				}
				p.submit(func() {
					time.Sleep(time.Duration(n-i) * time.Microsecond)
					order = append(order, i)
				})
			})
		})
	}
	running.Wait()
	return order, time.Since(line.began)
}

func TestALineupKeepsOrderAndBoundsItsWaits(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slot, second := make(chan struct{}, 1), make(chan struct{})
		for name, c := range map[string]struct {
			serial  bool
			wrapper func(int, func())
			order   []int
			within  time.Duration
		}{
			"quick":       {false, func(_ int, next func()) { next() }, []int{0, 1, 2, 3}, time.Millisecond},
			"slow alike":  {false, func(_ int, next func()) { time.Sleep(time.Second); next() }, []int{0, 1, 2, 3}, time.Second + 2*headStarts},
			"slow first":  {true, func(i int, next func()) { time.Sleep(time.Duration(4-i) * time.Second); next() }, []int{0, 1, 2, 3}, 5 * time.Second},
			"a semaphore": {true, func(_ int, next func()) { slot <- struct{}{}; next(); time.Sleep(time.Minute); <-slot }, []int{0, 1, 2, 3}, 4*time.Minute + time.Second},
			"one waits for a later one, and the rest are denied": {true, func(i int, next func()) {
				switch i {
				case 0:
					<-second
					next()
				case 1:
					next()
					close(second)
				}
			}, []int{1, 0}, serialPatience + time.Second},
		} {
			if order, took := lineUp(t, 4, c.serial, c.wrapper); !slices.Equal(order, c.order) || took > c.within {
				t.Errorf("%s: submitted %v in %v", name, order, took)
			}
		}
	})
}
