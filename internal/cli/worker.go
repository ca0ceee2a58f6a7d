package cli

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
	"github.com/toolpool-dev/toolpool/pkg/cache"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

// WorkerOptions are a worker's settings that the config file does not hold.
type WorkerOptions struct {
	// DrainTimeout defaults to the longest tool timeout.
	DrainTimeout time.Duration
	// EndSessionsAtStop is for a command that is done: it does not wait for further calls of its sessions.
	EndSessionsAtStop bool
	// Quiet logs only the worker's own errors, unless --log-level is given.
	Quiet bool
}

// SlotsFlag is for the programs that run a lasting worker.
type SlotsFlag struct {
	Slots *int `placeholder:"N" help:"The most calls to run at once, over all tools. Default: slots in the config file, or no limit."`
}

// Override puts the flag, if it was given, in place of the file's setting.
func (f SlotsFlag) Override(file *config.Config) error {
	switch {
	case f.Slots == nil:
	case *f.Slots < 1:
		return Usagef("--slots: it must be more than 0")
	default:
		file.Slots = *f.Slots
	}
	return nil
}

// Worker serves the tools of a config file. Every program builds and runs its worker through it.
type Worker struct {
	conn         *nats.Conn
	file         config.Config
	settings     worker.Config
	log          zerolog.Logger
	counts       *metrics.Worker // nil without metrics
	secondSignal <-chan struct{}
	started      chan struct{} // closed once the first set of tools is served, or turns out to be empty

	mu sync.Mutex
	// current is nil while there are no tools. running also holds the workers that start or drain.
	current *worker.Worker
	running []*worker.Worker
	// serverErrors says why each MCP server is down, in the file's order. It is nil for one that is up.
	serverErrors []error
}

// NewWorker returns a worker whose Run must be called.
func (p *Process) NewWorker(conn *nats.Conn, file *config.Config, opts WorkerOptions) (*Worker, error) {
	w := &Worker{conn: conn, file: *file, log: p.Log, secondSignal: p.secondSignal, started: make(chan struct{})}
	w.file.Servers, w.serverErrors = slices.Clone(file.Servers), make([]error, len(file.Servers))
	for i := range w.file.Servers {
		w.file.Servers[i].OnState = func(down error) {
			w.mu.Lock()
			defer w.mu.Unlock()
			w.serverErrors[i] = down
		}
	}
	w.settings = worker.Config{
		Pool: p.Pool, Cache: cache.NewMemory(0), Allow: file.Allow, Deny: file.Deny, Slots: file.Slots, Secrets: file.Secrets,
		DrainTimeout: opts.DrainTimeout, EndSessionsAtStop: opts.EndSessionsAtStop, Log: p.Log,
	}
	if opts.Quiet && p.LogLevel == "" {
		w.settings.Log = p.Log.Level(zerolog.ErrorLevel)
	}
	if p.Redis != "" {
		redis, err := cache.NewRedis(p.Redis, p.Log)
		if err != nil {
			return nil, Usage(err)
		}
		p.Defer(func() { _ = redis.Close() }) // a cache has nothing to lose
		w.settings.Cache = redis
	}
	if p.Metrics != nil {
		w.counts = p.Metrics.Worker(w.info)
		w.settings.OnResult = w.counts.Count
	}
	return w, nil
}

// Run serves until ctx ends, and then drains. The process's second signal cuts the drain short.
func (w *Worker) Run(ctx context.Context) error {
	// The MCP servers outlast the drain, as its calls still need them.
	serving, stopServers := context.WithCancel(context.WithoutCancel(ctx))
	var servers sync.WaitGroup
	defer servers.Wait()
	defer stopServers()
	sets := make(chan []*tools.Tool, 1)
	servers.Go(func() {
		w.file.RunServers(serving, w.log, func(set []*tools.Tool) {
			for _, tool := range set {
				if w.counts != nil {
					w.counts.Expect(tool.Spec().Name)
				}
			}
			select {
			case <-sets: // drop a set that was not served yet
			default:
			}
			sets <- set
		})
	})
	return w.serve(ctx, sets)
}

// Start runs the worker in the background, and returns once it is pulling calls. ctx bounds only
// that wait. The worker goes on until stop, which returns when it has drained.
func (w *Worker) Start(ctx context.Context) (stop func() error, err error) {
	serving, drain := context.WithCancel(context.WithoutCancel(ctx))
	var runErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		runErr = w.Run(serving)
	}()
	stop = func() error {
		drain()
		<-ended
		return runErr
	}
	select {
	case <-w.started:
		return stop, nil
	case <-ended:
		return nil, stop()
	case <-ctx.Done():
		_ = stop() // the caller needs to hear of the interruption instead
		return nil, context.Cause(ctx)
	}
}

// Ready returns nil while all the file's tools can be served, and else the reasons why not.
func (w *Worker) Ready() error {
	if down := w.MissingServers(); len(down) > 0 {
		return errors.Join(down...)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.current == nil {
		return errors.New("it has not started, or has no tools yet")
	}
	return w.current.Ready()
}

// MissingServers says why each MCP server that is not up cannot be used.
func (w *Worker) MissingServers() []error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(w.serverErrors), func(down error) bool { return down == nil })
}

// Busy counts the calls that the worker is running.
func (w *Worker) Busy() (calls int) {
	for _, slots := range w.info().Tools {
		calls += slots.Busy
	}
	return calls
}
