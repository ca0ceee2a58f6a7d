package terminal

import (
	"context"
	"io"
	"time"
)

// stallGrace is how long a command that was told to stop waits for a write to stdout.
const stallGrace = 2 * time.Second

// StopWith makes a write to stdout fail with ctx's cause if ctx has ended and nobody reads, as under a pager.
// Call it before anything is printed.
func (s *Screen) StopWith(ctx context.Context) {
	if !s.outIsFile {
		s.out.Reset(stoppable{ctx, s.stdout})
	}
}

// stoppable leaves a stalled write behind, still holding its bytes. So nothing may be written after a failure.
type stoppable struct {
	ctx context.Context
	to  io.Writer
}

func (w stoppable) Write(data []byte) (int, error) {
	var (
		n   int
		err error
	)
	done := make(chan struct{})
	go func() {
		defer close(done)
		n, err = w.to.Write(data)
	}()
	select {
	case <-done:
		return n, err
	case <-w.ctx.Done():
	}
	select {
	case <-done:
		return n, err
	case <-time.After(stallGrace):
		return 0, context.Cause(w.ctx)
	}
}
