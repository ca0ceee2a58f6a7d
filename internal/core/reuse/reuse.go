// Package reuse runs functions on goroutines that have run others. A new goroutine must grow its
// stack, which takes an eighth of a worker's time on quick calls.
package reuse

import "sync/atomic"

// maxIdle bounds what a burst leaves behind.
const maxIdle = 512

// Goroutines keeps idle goroutines until it is told to stop.
type Goroutines struct {
	work chan func()
	stop <-chan struct{}
	idle atomic.Int64
}

// Until returns goroutines that end, as they fall idle, once stop is closed.
func Until(stop <-chan struct{}) *Goroutines {
	return &Goroutines{work: make(chan func()), stop: stop}
}

// Go is the go statement.
func (g *Goroutines) Go(f func()) {
	select {
	case g.work <- f:
	default:
		go g.run(f)
	}
}

func (g *Goroutines) run(f func()) {
	for ; f != nil; f = g.next() {
		f()
	}
}

func (g *Goroutines) next() func() {
	defer g.idle.Add(-1)
	if g.idle.Add(1) > maxIdle {
		return nil
	}
	select {
	case f := <-g.work:
		return f
	case <-g.stop:
		return nil
	}
}
