package pooltest

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Probe is a tool that counts its tries. It answers with its arguments.
type Probe struct {
	*tools.Tool
	// Release lets the tries of a Blocker answer, now and from now on.
	Release func()

	runs, stopped atomic.Int64
}

// NewProbe returns a probe that answers at once, unless work, which may be nil, fails.
func NewProbe(name string, work func(context.Context) error, opts ...tools.Option) *Probe {
	p := &Probe{}
	run := func(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
		p.runs.Add(1)
		var err error
		if work != nil {
			err = work(ctx)
		}
		if ctx.Err() != nil {
			p.stopped.Add(1)
		}
		return protocol.Result{Content: string(args)}, err
	}
	p.Tool = tools.Raw(protocol.ToolSpec{Name: name, Description: "A tool for tests."}, run, opts...)
	return p
}

// Blocker returns a probe whose tries wait for Release, or for the end of their context.
func Blocker(name string, opts ...tools.Option) *Probe {
	released := make(chan struct{})
	p := NewProbe(name, func(ctx context.Context) error {
		select {
		case <-released:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}, opts...)
	p.Release = sync.OnceFunc(func() { close(released) })
	return p
}

// Runs counts the tries that have begun.
func (p *Probe) Runs() int { return int(p.runs.Load()) }

// Stopped counts the tries that returned after their context had ended.
func (p *Probe) Stopped() int { return int(p.stopped.Load()) }

// AwaitRuns returns once n tries have begun.
func (p *Probe) AwaitRuns(t testing.TB, n int) {
	t.Helper()
	Eventually(t, p.Spec().Name+" runs", func() bool { return p.Runs() >= n })
}

// WantRuns fails the test unless exactly n tries have begun.
func (p *Probe) WantRuns(t testing.TB, n int) {
	t.Helper()
	if got := p.Runs(); got != n {
		t.Errorf("%s ran %d times, want %d", p.Spec().Name, got, n)
	}
}

// Eventually returns once a condition holds, and fails the test if that takes a minute.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(5*time.Millisecond + time.Since(start)/20) {
		if time.Since(start) > time.Minute {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}
