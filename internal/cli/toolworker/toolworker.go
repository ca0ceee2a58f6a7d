// Package toolworker is the toolworker program: it serves the tools of a config file to a pool.
package toolworker

import (
	"context"
	"net"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/input/duration"
	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
)

// Main runs the program, and returns its exit status.
func Main() int {
	return cli.Main(cli.Program{
		Name: "toolworker", Summary: "Serve the tools of a config file to a pool.", Grammar: &command{}, LogLevel: zerolog.InfoLevel,
	})
}

type command struct {
	Listen       string          `placeholder:"ADDR" help:"Answer /healthz, /readyz and /metrics at HOST:PORT."`
	DrainTimeout *duration.Value `placeholder:"DURATION" help:"How long running tools get to finish once it is told to stop. Default: the longest tool timeout."`
	cli.SlotsFlag
	cli.Flags
}

func (*command) Help() string {
	return `SIGTERM or Ctrl-C drains it: it takes no more calls, and lets those that are running finish. A second signal stops it at once.

Examples:

	toolworker
	toolworker --nats nats://broker:4222 --redis redis://cache:6379 --listen :9090`
}

func (c *command) Run(ctx context.Context, p *cli.Process) error {
	file, err := p.LoadConfig()
	if err != nil {
		return err
	}
	if err := c.Override(file); err != nil {
		return err
	}
	if !file.HasTools() {
		return cli.Usagef("%s has no tools to serve: add some under tools, builtins or mcpServers", file.Path)
	}
	var listener net.Listener
	if c.Listen != "" {
		listener, err = net.Listen("tcp", c.Listen)
		if err != nil {
			return cli.Usagef("--listen takes a free HOST:PORT, such as 127.0.0.1:9090: %w", err)
		}
		defer listener.Close()
		p.Metrics = metrics.New(p.Pool)
	}
	conn, err := p.Connect(ctx)
	if err != nil {
		return err
	}
	var opts cli.WorkerOptions
	if c.DrainTimeout != nil {
		opts.DrainTimeout = max(time.Duration(*c.DrainTimeout), time.Nanosecond) // zero would mean the default
	}
	worker, err := p.NewWorker(conn, file, opts)
	if err != nil {
		return err
	}
	if listener != nil {
		p.Metrics.Readiness(worker.Ready)
		defer serveHealth(listener, worker.Ready, p.Metrics, p.Log)()
	}
	return worker.Run(ctx)
}
