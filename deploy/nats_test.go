package deploy_test

import (
	"context"
	"errors"
	"net/url"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

func TestMain(m *testing.M) {
	natsproc.Main()
	os.Exit(m.Run())
}

func TestAWorkerIsToldWhatItsLoginLacks(t *testing.T) {
	t.Setenv("ORCHESTRATOR_PASSWORD", `"a"`)
	t.Setenv("WORKER_PASSWORD", `"b"`)
	server := natsproc.Start(t, "-c", "nats/server.conf")
	for prefix, advice := range map[string]string{"_INBOX": "set NATS_INBOX_PREFIX", "_WORKER": "start an orchestrator first"} {
		t.Run(prefix, func(t *testing.T) {
			t.Parallel()
			conn, err := broker.Connect(t.Context(), server.URL, nats.UserInfo("worker", "b"), nats.CustomInboxPrefix(prefix))
			if err != nil {
				t.Fatal(err)
			}
			defer conn.Close()
			w, err := worker.New(conn, worker.Config{Tools: []*tools.Tool{pooltest.NewProbe("probe", nil).Tool}})
			if err == nil {
				err = w.Run(t.Context())
			}
			if err == nil || !strings.Contains(err.Error(), advice) {
				t.Errorf("the worker gave %v, want %q in it", err, advice)
			}
		})
	}
}

func TestAWorkersLoginServesAcrossALeafLink(t *testing.T) {
	t.Setenv("ORCHESTRATOR_PASSWORD", `"a"`)
	t.Setenv("WORKER_PASSWORD", `"b"`)
	users := func(o *server.Options) {
		if err := o.ProcessConfigFile("nats/users.conf"); err != nil {
			t.Fatal(err)
		}
	}
	hub := natstest.Hub(t, "hub", users)
	leaf := natstest.Leaf(t, hub, "edge", users, func(o *server.Options) {
		remote := o.LeafNode.Remotes[0]
		remote.LocalAccount, remote.URLs[0].User = "TOOLPOOL", url.UserPassword("orchestrator", "a")
	})
	orchestrator := nats.UserInfo("orchestrator", "a")
	natstest.AwaitLink(t, hub, leaf, orchestrator)
	connect := func(at *natstest.Server, opts ...nats.Option) *nats.Conn {
		conn, err := broker.Connect(t.Context(), at.URL, append(opts, broker.Domain("hub"))...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		return conn
	}
	login := []nats.Option{nats.UserInfo("worker", "b"), nats.CustomInboxPrefix("_WORKER")}
	config := worker.Config{Tools: []*tools.Tool{pooltest.NewProbe("probe", nil).Tool}}

	early, err := worker.New(connect(hub, login...), config)
	if err == nil {
		err = early.Run(t.Context())
	}
	if err == nil || !strings.Contains(err.Error(), "start an orchestrator first") {
		t.Errorf("a worker that came before the pool gave %v", err)
	}

	p, err := pool.Open(t.Context(), connect(hub, orchestrator), pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	for _, at := range []*natstest.Server{leaf, hub} {
		w := pooltest.Start(t, connect(at, login...), config)
		result, err := p.Call(t.Context(), pooltest.ToolCall("probe", `{}`), pool.Options{})
		if err := errors.Join(err, w.Stop(), w.Conn.Flush(), w.Conn.LastError()); err != nil {
			t.Fatal(err)
		}
		pooltest.Want(t, result, "ok")
	}
}

func TestTheClusterRunsCallsAndLimitsWorkers(t *testing.T) {
	t.Setenv("ORCHESTRATOR_PASSWORD", `"12e4ab"`)
	t.Setenv("WORKER_PASSWORD", `"34kb"`)
	t.Setenv("ROUTE_PASSWORD", `"56"`)
	t.Setenv("ROUTES", "[]") // natsproc gives each node its routes
	nodes := natsproc.Cluster(t, "-c", "nats/cluster.conf")
	connect := func(opts ...nats.Option) *nats.Conn {
		conn, err := broker.Connect(t.Context(), nodes.URL, opts...)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(conn.Close)
		return conn
	}
	if _, err := broker.Connect(t.Context(), nodes.URL); !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("connecting with no login gave %v", err)
	}

	p, err := pool.Open(t.Context(), connect(nats.UserInfo("orchestrator", "12e4ab")), pool.Config{})
	if err != nil {
		t.Fatal(err)
	}
	defer p.Close()
	if err := p.Configure(t.Context(), protocol.Settings{Replicas: 3}); err != nil {
		t.Fatal(err)
	}

	t.Setenv("NATS_INBOX_PREFIX", "_WORKER")
	refusals := make(chan error, 100)
	conn := connect(nats.UserInfo("worker", "34kb"), nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) { refusals <- err }))
	echo := tools.New("echo", "Repeat a text.", func(ctx context.Context, in struct{ Text string }) (string, error) {
		tools.Report(ctx, protocol.Progress{Message: "repeating"})
		return in.Text, nil
	})
	w := pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{echo}})
	large := strings.Repeat("x", 300<<10)
	result, err := p.Call(t.Context(), pooltest.ToolCall("echo", `{"Text":"`+large+`"}`), pool.Options{})
	if err != nil || result.Content != large {
		t.Fatalf("the call gave %.200q, %v", result.Content, err)
	}
	if err := errors.Join(w.Stop(), conn.Flush(), conn.LastError()); err != nil {
		t.Fatalf("the worker was refused something that it needs: %v", err)
	}

	for _, want := range []error{nil, pool.ErrConflict} {
		if _, err := p.CreateToken(t.Context(), protocol.Token{Name: "app"}); !errors.Is(err, want) {
			t.Fatalf("making a token gave %v, want %v", err, want)
		}
	}

	refused := func(subject string, err error) {
		t.Helper()
		if err := errors.Join(err, conn.Flush()); err != nil {
			t.Fatal(err)
		}
		if last := conn.LastError(); last == nil || !strings.Contains(last.Error(), `"`+subject+`"`) {
			t.Fatalf("a worker may use %s", subject)
		}
		if err := <-refusals; !errors.Is(err, nats.ErrPermissionViolation) {
			t.Fatalf("%s gave %v", subject, err)
		}
	}
	for _, subject := range []string{
		"toolpool.default.call.ready.echo.r.0.0", "toolpool.default.run.r.log", "toolpool.default.settings",
		"toolpool.default.run.~tokens.app.0", "$JS.API.STREAM.INFO.TOOLPOOL_default_RUNS", "$JS.API.STREAM.PURGE.TOOLPOOL_default_RUNS",
		"$JS.API.STREAM.MSG.GET.TOOLPOOL_default_RUNS", "$JS.API.CONSUMER.CREATE.TOOLPOOL_default_RUNS.reader",
		"$JS.API.STREAM.PURGE.TOOLPOOL_default_EVENTS", "$JS.API.STREAM.DELETE.TOOLPOOL_default_CALLS",
	} {
		refused(subject, conn.Publish(subject, nil))
	}
	for _, subject := range []string{"_INBOX.>", "toolpool.default.run.>", "toolpool.default.liverun.*"} {
		_, err := conn.SubscribeSync(subject)
		refused(subject, err)
	}
}
