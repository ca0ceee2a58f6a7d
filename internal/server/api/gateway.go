// Package api opens a pool to other languages, as an HTTP API and as an MCP server.
//
// A gateway keeps nothing that matters in memory, so any number can serve one pool behind a load
// balancer. routes.go lists all that it serves, and openapi.yaml describes that.
package api

import (
	"cmp"
	"context"
	"errors"
	stdlog "log"
	"net"
	"net/http"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

const (
	defaultPatience = 30 * time.Second
	defaultGrace    = 10 * time.Second
	// lastWords is how long a request that a shutdown cuts short has to say so.
	lastWords = 2 * time.Second
)

var errStopping = refuse(http.StatusServiceUnavailable, "this server is stopping: ask again")

// Config describes a gateway. Pool and Token are required.
type Config struct {
	Pool *pool.Pool
	// Token admits a client. Gateways behind one load balancer need the same.
	Token string
	// Hosts are the names, beside localhost and IP addresses, under which clients reach the gateway.
	Hosts []string
	// Agent is what POST /v1/runs starts. Without a model, that route is refused.
	Agent agentsetup.Setup
	// Patience is how long a client may take to send a request, or to take more of an answer. It defaults to 30 s.
	Patience time.Duration
	// Grace is how long a shutdown lets requests wait for their calls. It defaults to 10 s.
	Grace time.Duration
	// Metrics may hold those of a worker in the same process. The gateway adds its own.
	Metrics *metrics.Registry
	Version string
	Log     zerolog.Logger
}

// Gateway serves one pool.
type Gateway struct {
	config Config
	pool   *pool.Pool
	store  *store.Store
	runner *runner
	// stopping ends when a shutdown begins, and stopped when its grace is over.
	stopping, stopped context.Context
}

// Serve answers on listener until ctx ends, and then shuts down. Calls go on, and runs are left
// for the next gateway to adopt.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	if config.Token == "" {
		return errors.New("the gateway needs a token")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stopped, cutShort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutShort(errStopping)
	if config.Metrics == nil {
		config.Metrics = metrics.New(config.Pool.Name())
	}
	config.Metrics.Pool(config.Pool)
	g := &Gateway{config: config, pool: config.Pool, store: dispatch.Of(config.Pool).Store(), stopping: ctx, stopped: stopped}
	g.runner = &runner{ctx: ctx, pool: config.Pool, log: config.Log, counted: config.Metrics.Models()}
	defer g.runner.wait()
	var adopting sync.WaitGroup
	defer adopting.Wait()
	adopting.Go(func() { (&adopter{Gateway: g, due: map[string]time.Time{}}).run(ctx) })

	patience := cmp.Or(config.Patience, defaultPatience)
	server := &http.Server{
		Handler: g.handler(), ReadTimeout: patience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return stopped },
		ErrorLog:    stdlog.New(config.Log, "", 0),
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(impatientListener{listener, patience}) }()
	var err error
	select {
	case err = <-failed:
		stop()
	case <-ctx.Done():
	}

	grace := cmp.Or(config.Grace, defaultGrace)
	defer time.AfterFunc(grace, func() { cutShort(errStopping) }).Stop()
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace+lastWords)
	defer cancel()
	if server.Shutdown(closing) != nil {
		_ = server.Close() // only clients that are too slow remain
	}
	return err
}
