// Package api is the HTTP server of `orchestrator serve`. routes.go lists all that it serves, and
// openapi.yaml describes that. It leaves tokens to package auth, what each may see and touch to
// package access, /mcp to package mcp, the driving of runs to package runner, and the
// web pages to package console.
//
// A server keeps nothing that matters in memory, so any number can serve one pool behind a load balancer.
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
	"github.com/toolpool-dev/toolpool/internal/server/access"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
	"github.com/toolpool-dev/toolpool/internal/server/runner"
	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

const (
	defaultPatience = 30 * time.Second
	defaultGrace    = 10 * time.Second
	// errorTime is how long a request that a shutdown cuts short has to send its error.
	errorTime = 2 * time.Second
)

var errStopping = refuse(http.StatusServiceUnavailable, "this server is stopping: ask again")

// Config describes a server. Pool and Token are required.
type Config struct {
	Pool *pool.Pool
	// Token admits a client with every right, and signs cookies. Servers behind one load balancer need the same.
	Token string
	// Hosts are the names, beside localhost and IP addresses, under which clients reach the server.
	Hosts []string
	// Agent is what POST /v1/runs starts. Without a model, that route is refused.
	Agent agentsetup.Setup
	// Patience is how long a client may take to send a request, or to take more of an answer. It defaults to 30 s.
	Patience time.Duration
	// Grace is how long a shutdown lets requests wait for their calls. It defaults to 10 s.
	Grace time.Duration
	// Hurry, if set, is called as a shutdown begins, and ends the grace by returning. Its ctx ends with the shutdown.
	Hurry func(ctx context.Context)
	// Metrics may hold those of a worker in the same process. The server adds its own.
	Metrics *metrics.Registry
	Version string
	Log     zerolog.Logger
}

// server is what a route has. Each request gets a copy of its own, and has no other way to the pool.
type server struct {
	who auth.Principal
	// pool is bound to who. It is nil for the routes that need no token, which have only public.
	pool   *access.Pool
	public access.Public

	giveCookie func(http.ResponseWriter, *http.Request, auth.Principal)
	agent      agentsetup.Setup
	version    string
	log        zerolog.Logger
	// stopping ends when a shutdown begins, and stopped when its grace is over.
	stopping, stopped context.Context
}

// Serve answers on listener until ctx ends, and then shuts down. Calls go on, and runs are left
// for the next server to take over.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	if config.Token == "" {
		return errors.New("the server needs a token")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	stopped, cutShort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutShort(errStopping)
	if config.Metrics == nil {
		config.Metrics = metrics.New(config.Pool.Name())
	}
	config.Metrics.Pool(config.Pool)
	dispatch.Of(config.Pool).BeScheduler()
	guard := auth.Guard{Token: config.Token, Keyring: auth.NewKeyring(dispatch.Of(config.Pool).Store()), Hosts: config.Hosts}
	runs := runner.New(ctx, config.Pool, config.Log, config.Metrics.Models())
	s := server{
		public: access.PublicOf(config.Pool), giveCookie: guard.SignIn, agent: config.Agent, version: config.Version, log: config.Log,
		stopping: ctx, stopped: stopped,
	}

	patience := cmp.Or(config.Patience, defaultPatience)
	web := &http.Server{
		Handler:     s.guarded(guard, access.Binder(config.Pool, runs, config.Metrics)),
		ReadTimeout: patience, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
		BaseContext: func(net.Listener) context.Context { return stopped },
		ErrorLog:    stdlog.New(config.Log, "", 0),
	}
	var failed error
	var running sync.WaitGroup
	running.Go(runs.Run)
	running.Go(func() { guard.Keyring.Run(stopped) })
	running.Go(func() {
		if err := web.Serve(impatientListener{listener, patience}); !errors.Is(err, http.ErrServerClosed) {
			failed = err
			stop()
		}
	})
	<-ctx.Done()

	grace := cmp.Or(config.Grace, defaultGrace)
	defer time.AfterFunc(grace, func() { cutShort(errStopping) }).Stop()
	if config.Hurry != nil {
		go func() {
			config.Hurry(stopped)
			cutShort(errStopping)
		}()
	}
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace+errorTime)
	defer cancel()
	if web.Shutdown(closing) != nil {
		_ = web.Close() // only clients that are too slow remain
	}
	cutShort(errStopping)
	running.Wait()
	return failed
}
