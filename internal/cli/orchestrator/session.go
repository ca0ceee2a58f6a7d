package orchestrator

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// drainNoticeAfter is how long a drain may take before the user is told what the wait is for.
const drainNoticeAfter = 250 * time.Millisecond

// session is a command's open pool, which is closed when the command returns.
type session struct {
	*cli.Process
	conn *nats.Conn
	pool *pool.Pool
	// worker is nil unless this process runs tools.
	worker *cli.Worker
}

// open opens the pool for a command that runs no tools.
func open(ctx context.Context, p *cli.Process) (*session, error) {
	return openPrepared(ctx, p, func(*session) error { return nil })
}

// openExisting is open for a command that only looks at, or acts on, what is stored. It refuses
// a folder or a pool that does not exist, since a mistyped name would look like an empty history.
func openExisting(ctx context.Context, p *cli.Process) (*session, error) {
	if _, err := os.Stat(p.DataDir); p.Embedded() && p.DataDir != cli.DefaultDataDir && errors.Is(err, fs.ErrNotExist) {
		return nil, cli.Usagef("there is no data folder %s: check --data-dir and TOOLPOOL_DATA_DIR", p.DataDir)
	}
	return openPrepared(ctx, p, func(s *session) error {
		if p.Pool != cli.DefaultPool && store.Missing(ctx, s.conn, p.Pool) {
			return cli.Usagef("this broker has no pool %s: check --pool and TOOLPOOL_POOL, or start a worker in it", p.Pool)
		}
		return nil
	})
}

// openServing opens the pool for a command that runs the tools of file.
func openServing(ctx context.Context, p *cli.Process, file *config.Config) (*session, error) {
	s, err := openPrepared(ctx, p, func(s *session) error { return s.serve(ctx, file) })
	if err == nil && p.Embedded() {
		s.warnOfOlderWorkers(ctx, file.Path)
	}
	return s, err
}

// warnOfOlderWorkers says when an edit to the config file has not reached a process on this folder.
func (s *session) warnOfOlderWorkers(ctx context.Context, path string) {
	file, err := os.Stat(path)
	if err != nil {
		return
	}
	workers, _ := s.pool.Workers(ctx) // the command itself reports a broker that fails
	host, _ := os.Hostname()
	for _, worker := range workers {
		if worker.Host == host && worker.PID != os.Getpid() && worker.Started.Before(file.ModTime()) {
			s.Screen.Notef("Process %d started before %s last changed, and serves the tools that it read then: restart it with this file.", worker.PID, path)
			return
		}
	}
}

// openPrepared connects, calls prepare and then opens the pool. A worker must start in between, or the
// pool's janitor could end the calls that have been waiting for it.
func openPrepared(ctx context.Context, p *cli.Process, prepare func(*session) error) (*session, error) {
	conn, err := p.Connect(ctx)
	if err != nil {
		return nil, err
	}
	s := &session{Process: p, conn: conn}
	if err := prepare(s); err != nil {
		return nil, err
	}
	s.pool, err = pool.Open(ctx, conn, pool.Config{Name: p.Pool, Log: p.Log})
	if err != nil {
		return nil, err
	}
	p.Defer(s.pool.Close)
	return s, nil
}

// serve runs a worker in this process until the command returns, if the broker is embedded.
func (s *session) serve(ctx context.Context, file *config.Config) error {
	if !s.Embedded() || !file.HasTools() {
		return nil
	}
	worker, err := s.NewWorker(s.conn, file, cli.WorkerOptions{Quiet: true, EndSessionsAtStop: true})
	if err != nil {
		return err
	}
	stop, err := worker.Start(ctx)
	if err != nil {
		return err
	}
	s.worker = worker
	for _, missing := range worker.MissingServers() {
		s.Screen.Notef("Going on without some tools: %v", missing)
	}
	s.Defer(func() {
		defer time.AfterFunc(drainNoticeAfter, func() { s.explainDrain(worker.Busy(), ctx.Err() != nil) }).Stop()
		if err := stop(); err != nil {
			s.Log.Error().Err(err).Msg("the worker failed")
		}
	})
	return nil
}

func (s *session) explainDrain(calls int, interrupted bool) {
	presses := "twice"
	if interrupted {
		presses = "again"
	}
	if calls > 0 {
		s.Screen.Notef("Waiting for %s that this process is running. Press Ctrl-C %s to stop at once.", terminal.Count(calls, "call"), presses)
	}
}

func (s *session) dispatcher() *dispatch.Dispatcher { return dispatch.Of(s.pool) }

// openWithSpecs is open, and makes the config file's tools known to an embedded pool without serving
// them, since there a worker runs only now and then.
func openWithSpecs(ctx context.Context, p *cli.Process) (*session, error) {
	if !p.Embedded() {
		return open(ctx, p)
	}
	file, err := p.LoadConfig()
	if err != nil {
		return nil, err
	}
	s, err := open(ctx, p)
	if err != nil {
		return nil, err
	}
	return s, s.registerSpecs(ctx, file)
}

// registerSpecs stores the specs of file's tools, but for those that a worker has or that were removed.
func (s *session) registerSpecs(ctx context.Context, file *config.Config) error {
	stored := s.dispatcher().Store()
	catalog := stored.Known()
	roster, err := stored.Presence.Roster(ctx, 0)
	if err != nil {
		return err
	}
	for _, tool := range file.AllTools(ctx, s.Log) {
		spec := tool.Spec()
		_, known := catalog.Tools[spec.Name]
		if live := roster.Declarations(spec.Name); len(live.Specs) > 0 || live.Silent || !known && slices.Contains(catalog.Removed, spec.Name) {
			continue
		}
		if catalog.Demanded(spec.Name) { // its worker may only be missing for a moment
			continue
		}
		siblings := catalog.Registration(spec.Name).Siblings // they tell whether a deploy has dropped the tool
		// If the write is lost, a worker or another command has just stored a spec.
		err := stored.Config.Register(ctx, catalog, store.Registration{Spec: spec, Hash: store.Declare(spec).Hash, Siblings: siblings})
		if errors.Is(err, store.ErrNoMoreQueues) {
			s.Log.Warn().Err(err).Str("tool", spec.Name).Msg("cannot register the tool")
		} else if err != nil && !errors.Is(err, store.ErrLost) {
			return err
		}
	}
	_, err = stored.Config.Read(ctx)
	return err
}
