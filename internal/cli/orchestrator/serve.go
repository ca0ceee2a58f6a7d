package orchestrator

import (
	"context"
	"net"
	"os"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
)

const tokenVariable = "TOOLPOOL_TOKEN" //nolint:gosec // it is a name

type serveCommand struct {
	Listen     string   `placeholder:"ADDR" default:"127.0.0.1:8080" help:"The HOST:PORT for HTTP. Default: 127.0.0.1:8080."`
	AllowHost  []string `placeholder:"NAME" help:"A name that clients use for this server, as through a proxy. Repeatable."`
	NATSListen string   `placeholder:"ADDR" name:"nats-listen" help:"Let workers on other machines join the embedded broker at HOST:PORT."`
	NoWorker   bool     `help:"Run no tools in this process."`
	Model      string   `placeholder:"PROVIDER:NAME" help:"The model for runs that clients start. Default: that of toolpool.yaml."`
	BaseURL    string   `placeholder:"URL" help:"The address of a compatible server."`
	cli.SlotsFlag
}

func (*serveCommand) Help() string {
	return `Clients send a token: TOOLPOOL_TOKEN, or else the one kept in the data folder as http-token. SIGTERM or Ctrl-C stops the server, and its runs go on with the next.

Examples:

	orchestrator serve
	orchestrator serve --listen 0.0.0.0:8080 --nats-listen 0.0.0.0:4222 --no-worker`
}

func (c *serveCommand) Run(ctx context.Context, p *cli.Process) error {
	if p.LogLevel == "" {
		p.Log = p.Log.Level(zerolog.InfoLevel)
	}
	file, err := p.LoadConfig()
	if err != nil {
		return err
	}
	if err := c.Override(file); err != nil {
		return err
	}
	settings, banner, err := c.settings(p, file)
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", c.Listen)
	if err != nil {
		return cli.Usagef("--listen takes a free HOST:PORT, such as 127.0.0.1:8081: %w", err)
	}
	defer listener.Close()
	if c.NATSListen != "" {
		broker, err := p.OpenEmbedded(ctx, c.NATSListen)
		if err != nil {
			return cli.Usagef("--nats-listen: %w", err)
		}
		p.Defer(func() { _ = broker.Close() }) // after the pool and the worker that use it
		banner.WorkerCommand = workerCommand(broker, c.NATSListen, p.Pool)
	}
	if c.NoWorker {
		file = &config.Config{}
	}
	p.Metrics = metrics.New(p.Pool)
	s, err := openServing(ctx, p, file)
	if err != nil {
		return err
	}
	s.warnOfBudget(ctx)
	settings.Pool, settings.Metrics, settings.Hurry = s.pool, p.Metrics, s.awaitHurry
	if err := banner.print(p, listener.Addr().(*net.TCPAddr), settings.Token); err != nil {
		return err
	}
	return api.Serve(ctx, listener, settings)
}

// awaitHurry returns once a shutdown should wait for its requests no more: at a second signal or, in a pool
// that one program owns, when no tool has run for a moment. What is then left awaits an approval, a callback or a later try.
func (s *session) awaitHurry(ctx context.Context) {
	const look, quiet = 50 * time.Millisecond, 500 * time.Millisecond
	for lastBusy := time.Now(); time.Since(lastBusy) < quiet; {
		select {
		case <-ctx.Done():
			return
		case <-s.SecondSignal():
			return
		case <-time.After(look):
		}
		if s.Parent == 0 || s.worker == nil || s.worker.Busy() > 0 {
			lastBusy = time.Now()
		}
	}
}

// settings finds the mistakes that need no broker.
func (c *serveCommand) settings(p *cli.Process, file *config.Config) (settings api.Config, banner serveBanner, err error) {
	if c.NATSListen != "" && !p.Embedded() {
		return settings, banner, cli.Usagef("--nats-listen opens the embedded broker, but --nats or NATS_URL names another: let workers join that one")
	}
	settings = api.Config{
		Hosts: c.AllowHost, Version: cli.Version(), Log: p.Log,
		Agent: agentsetup.FromConfig(file).With(agentsetup.Overrides{Model: c.Model, BaseURL: c.BaseURL}),
	}
	if _, _, err := settings.Agent.Build(); err != nil && c.Model != "" {
		return settings, banner, cli.Usage(err)
	} else if err != nil && settings.Agent.Model != "" { // the tools are of use without it
		p.Log.Warn().Err(err).Msg("the agent of the config file cannot run")
	}
	if given := os.Getenv(tokenVariable); given != "" {
		settings.Token, err = auth.ParseToken(given)
		if err != nil {
			return settings, banner, cli.Usagef("%s: %w", tokenVariable, err)
		}
		return settings, banner, nil
	}
	settings.Token, banner.TokenFile, err = auth.LoadToken(p.DataDir)
	if err != nil {
		return settings, banner, cli.Usagef("cannot keep a token in the data folder (%w): mend that, or set %s", err, tokenVariable)
	}
	return settings, banner, nil
}
