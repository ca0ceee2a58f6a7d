package cli

import (
	"context"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// watchSignals returns a context that the first signal ends, with a Status as its cause, and a
// channel that the second closes. A third kills the process.
func watchSignals() (context.Context, <-chan struct{}) {
	// A closed stdout becomes an error, so that running tools are not cut short.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	stops := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as under nohup
		stops = append(stops, syscall.SIGHUP)
	}
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, stops...)
	ctx, stop := context.WithCancelCause(context.Background())
	second := make(chan struct{})
	go func() {
		stop(signalled((<-signals).(syscall.Signal)))
		for <-signals == syscall.SIGHUP { // a terminal that closes may send it twice
		}
		close(second)
		signal.Stop(signals)
	}()
	return ctx, second
}

// SecondSignal is closed once the user has asked twice for the process to stop.
func (p *Process) SecondSignal() <-chan struct{} { return p.secondSignal }

// orphanGrace is how long running tools get to finish, and so to have a known outcome, once the parent is gone.
const orphanGrace = 3 * time.Second

// stopWithParent signals this process, as a user would, once its parent has exited or been killed. It polls, since
// a pipe would stay open in the parent's forks, and Linux's own signal comes when the starting thread ends.
func stopWithParent(parent int) {
	for os.Getppid() == parent {
		time.Sleep(100 * time.Millisecond)
	}
	self, _ := os.FindProcess(os.Getpid()) // it cannot fail for a process that runs
	for {
		_ = self.Signal(syscall.SIGTERM)
		time.Sleep(orphanGrace)
	}
}
