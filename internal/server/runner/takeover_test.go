package runner_test

import (
	"context"
	"encoding/json"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/config/agentsetup"
	"github.com/toolpool-dev/toolpool/internal/server/runner"
	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const lease = 2 * time.Second

// driven is a run whose server is behind a proxy, and whose model never answers its first request.
type driven struct {
	*pooltest.Fleet
	proxy *proxytest.Proxy
	model *modeltest.Server
}

func newRunner(ctx context.Context, p *pool.Pool) *runner.Runner {
	return runner.New(ctx, p, zerolog.Nop(), func(m model.Model) model.Model { return m })
}

func startRun(t *testing.T) driven {
	f := pooltest.NewFleet(t, protocol.Settings{Lease: lease})
	conn, proxy := f.Proxied()
	p, err := pool.Open(f.Ctx, conn, pool.Config{})
	f.Must(err)
	t.Cleanup(p.Close)
	provider := modeltest.Start(t, modeltest.OpenAI, modeltest.Reply{Text: "Well", Fault: modeltest.Stalls}, modeltest.Say("Done."))
	setup := agentsetup.Setup{Agent: config.Agent{Endpoint: config.Endpoint{Model: provider.Model, BaseURL: provider.URL, API: provider.API}}}
	_, err = newRunner(f.Ctx, p).Start(setup, "Hello.", agent.Options{Run: "r"}, nil)
	f.Must(err)
	pooltest.Eventually(t, "the model is asked", func() bool { return len(provider.Requests()) == 1 })
	return driven{f, proxy, provider}
}

// startPeer starts a second server, and returns a channel that gets a signal each time it looks for the run's driver.
func (d driven) startPeer(t *testing.T) <-chan struct{} {
	looks, watcher := make(chan struct{}, 1000), d.Broker.Connect(t)
	_, err := watcher.Subscribe("$JS.API.STREAM.INFO.TOOLPOOL_default_WORKERS", func(msg *nats.Msg) {
		var asked map[string]string
		if json.Unmarshal(msg.Data, &asked) == nil && asked["subjects_filter"] == "toolpool.default.driver.r" {
			looks <- struct{}{}
		}
	})
	d.Must(err)
	d.Must(watcher.Flush())
	var running sync.WaitGroup
	running.Go(newRunner(d.Ctx, d.Pool).Run)
	t.Cleanup(running.Wait)
	return looks
}

func (d driven) status() protocol.RunStatus {
	run, last, err := d.Store().Runs.Latest(d.Ctx, "r")
	d.Must(err)
	status, err := d.Store().Runs.Status(d.Ctx, run, last)
	d.Must(err)
	return status
}

func TestALiveDriverKeepsItsRunThroughAnOutage(t *testing.T) {
	t.Parallel()
	d := startRun(t)
	d.proxy.Cut()
	d.Server.Stop()
	time.Sleep(lease) // the outage
	d.Server.Restart()
	pooltest.Eventually(t, "the driver's presence has lapsed", func() bool { return d.status() == protocol.RunInterrupted })

	// The peer is back first.
	looks := d.startPeer(t)
	for look := 1; look <= 8; look++ {
		select {
		case <-looks:
		case <-time.After(lease): // it has stopped looking
		}
		if len(d.model.Requests()) > 1 {
			t.Fatal("the run was taken from its live driver")
		}
		if look == 2 {
			d.proxy.Heal()
		}
	}
}

func TestARunIsTakenFromADriverThatStaysAway(t *testing.T) {
	t.Parallel()
	d := startRun(t)
	d.startPeer(t)
	d.proxy.Cut()
	pooltest.Eventually(t, "the peer has finished the run", func() bool { return d.status() == protocol.RunOK })
}
