package cli

import (
	"context"
	"errors"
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
	// Quiet logs only the worker's own errors, unless --log-level is given.
	Quiet bool
}

// Worker serves the tools of a config file. Every program builds and runs its worker through it.
type Worker struct {
	succession
	file    *config.Config
	servers serverStates
	log     zerolog.Logger
	redis   *cache.Redis    // nil without --redis
	counts  *metrics.Worker // nil without metrics
}

// NewWorker returns a worker whose Run must be called.
func (p *Process) NewWorker(conn *nats.Conn, file *config.Config, opts WorkerOptions) (_ *Worker, err error) {
	w := &Worker{log: p.Log}
	w.file = w.servers.watch(file)
	settings := worker.Config{
		Pool: p.Pool, Cache: cache.NewMemory(0), Allow: file.Allow, Deny: file.Deny, DrainTimeout: opts.DrainTimeout, Log: p.Log,
	}
	if opts.Quiet && p.LogLevel == "" {
		settings.Log = p.Log.Level(zerolog.ErrorLevel)
	}
	if p.Redis != "" {
		if w.redis, err = cache.NewRedis(p.Redis, p.Log); err != nil {
			return nil, Usage(err)
		}
		settings.Cache = w.redis
	}
	if p.Metrics != nil {
		w.counts = p.Metrics.Worker(w.Info)
		settings.OnResult = w.counts.Count
	}
	w.succession = succession{conn: conn, settings: settings, impatient: p.impatient, started: make(chan struct{})}
	return w, nil
}

// Run serves until ctx ends, and then drains. The process's second signal cuts the drain short.
func (w *Worker) Run(ctx context.Context) error {
	defer w.close()
	// The MCP servers outlast the drain, as its calls still need them.
	serving, stopServers := context.WithCancel(context.WithoutCancel(ctx))
	var servers sync.WaitGroup
	defer servers.Wait()
	defer stopServers()
	sets := make(chan []*tools.Tool, 1)
	servers.Go(func() {
		w.file.RunServers(serving, w.log, func(set []*tools.Tool) {
			w.expect(set)
			select {
			case <-sets: // only the newest counts
			default:
			}
			sets <- set
		})
	})
	return w.serve(ctx, sets)
}

func (w *Worker) expect(set []*tools.Tool) {
	if w.counts == nil {
		return
	}
	for _, tool := range set {
		w.counts.Expect(tool.Spec().Name)
	}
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
	case <-w.Started():
		return stop, nil
	case <-ended:
		return nil, stop()
	case <-ctx.Done():
		_ = stop() // the interruption is the news
		return nil, context.Cause(ctx)
	}
}

// Ready returns nil while all the file's tools can be served, and else the reasons why not.
func (w *Worker) Ready() error {
	if down := w.MissingServers(); len(down) > 0 {
		return errors.Join(down...)
	}
	return w.succession.Ready()
}

// MissingServers says why each MCP server that is not up cannot be used.
func (w *Worker) MissingServers() []error { return w.servers.missing() }

// Busy counts the calls that the worker has in hand.
func (w *Worker) Busy() (calls int) {
	for _, slots := range w.Info().Tools {
		calls += slots.Busy
	}
	return calls
}

func (w *Worker) close() {
	if w.redis != nil {
		_ = w.redis.Close() // a cache has nothing to lose
	}
}
