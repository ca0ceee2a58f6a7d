package main

import (
	"context"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// setups is the round trip and the throughput of a read-only tool on safer brokers, and on a distant worker.
func (b *bench) setups() {
	plain := b.startToolpool()
	defer plain.stop()
	synced := b.startToolpoolOn(b.startConfigured("always", ""))
	defer synced.stop()

	nodes := b.startCluster()
	defer nodes[1].stop()
	defer nodes[2].stop()
	replicated := b.startToolpoolOn(nodes[0])
	defer replicated.stop()

	near, owner := b.startBroker(), &proxyOwner{}
	proxy := proxytest.Start(owner, near.url)
	defer owner.closeProxy()
	proxy.Far(farLatency)
	far := connectTo(near, b.start("toolpool", "-nats", proxy.URL))
	defer far.stop()

	var trips, rates []*measure
	for _, setup := range []struct {
		name         string
		fleet        fleet
		trips, calls int
	}{
		{"one server", plain, 200, 10_000},
		{"three replicas", replicated, 200, 10_000},
		{"sync_interval: always", synced, 200, 2000},
		{fmt.Sprintf("a worker at %s", farLatency), far, 20, 4000},
	} {
		trips = append(trips, p50Of(setup.trips, setup.name, setup.fleet.one("read")))
		rates = append(rates, perSecond(setup.name, setup.calls, func() { setup.fleet.stream(setup.calls, inFlight, "read") }))
	}
	for _, measures := range [][]*measure{trips, rates} {
		b.interleave(measures...)
		b.report(measures[0])
		for _, m := range measures[1:] {
			b.report(m, target{of: measures[0]})
		}
	}
}

// startCluster starts three servers, with an empty pool of three replicas.
func (b *bench) startCluster() (nodes []process) {
	var addresses []string
	for range 3 {
		free := must(net.Listen("tcp", "127.0.0.1:0"))
		addresses = append(addresses, free.Addr().String())
		check(free.Close())
	}
	for i, address := range addresses {
		nodes = append(nodes, b.startConfigured("1s", fmt.Sprintf("server_name: n%d\ncluster {name: bench, listen: %q, routes: [\"nats://%s\"]}",
			i, address, strings.Join(addresses, `", "nats://`))))
	}
	conn := must(broker.Connect(context.Background(), nodes[0].url))
	defer conn.Close()
	await("a pool of three replicas", func() bool {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Second)
		defer cancel()
		p, err := pool.Open(ctx, conn, pool.Config{})
		if err != nil {
			return false
		}
		defer p.Close()
		return p.Configure(ctx, protocol.Settings{Replicas: 3}) == nil
	})
	return nodes
}

// startConfigured starts a server with that sync_interval, and any more of nats-server's settings.
func (b *bench) startConfigured(syncInterval, more string) process {
	dir := must(os.MkdirTemp(b.dir, "broker"))
	config := filepath.Join(dir, "server.conf")
	const form = "listen: \"127.0.0.1:-1\"\njetstream {store_dir: %q, sync_interval: %q}\n%s\n"
	check(os.WriteFile(config, fmt.Appendf(nil, form, dir, syncInterval, more), 0o644))
	return b.start("configured-broker", config)
}

func runConfiguredBroker(ctx context.Context, args []string, ready func(string)) {
	options := must(server.ProcessConfigFile(args[0]))
	options.NoSigs, options.NoLog = true, true
	s := must(server.NewServer(options))
	s.Start()
	await("nats-server", func() bool { return s.ReadyForConnections(time.Second) })
	ready(s.ClientURL())
	<-ctx.Done()
}
