package natstest

import (
	"fmt"
	"net"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Nodes is a cluster of three servers. Servers[i] has the server name "n<i>".
type Nodes struct {
	Servers []*Server
	// URL lists all three, with commas between.
	URL string
}

// Cluster starts three servers, and waits until they can place a stream of three replicas.
func Cluster(t testing.TB, configure ...func(*server.Options)) *Nodes {
	t.Helper()
	// Each node must know the others' route ports before it starts, so they are reserved meanwhile.
	var reserved []net.Listener
	var routes []*url.URL
	for range 3 {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		reserved = append(reserved, listener)
		routes = append(routes, &url.URL{Scheme: "nats", Host: listener.Addr().String()})
	}
	var nodes Nodes
	var urls []string
	for i, listener := range reserved {
		s := Start(t, func(o *server.Options) {
			for _, change := range configure {
				change(o)
			}
			o.ServerName, o.Routes = fmt.Sprint("n", i), routes
			o.Cluster = server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: listener.Addr().(*net.TCPAddr).Port}
			listener.Close()
		})
		nodes.Servers, urls = append(nodes.Servers, s), append(urls, s.URL)
	}
	nodes.URL = strings.Join(urls, ",")
	for start := time.Now(); !nodes.ready(); time.Sleep(10 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatal("the cluster elected no leader")
		}
	}
	return &nodes
}

func (n *Nodes) ready() bool {
	// Only the leader lists peers, and only those that it has heard from.
	leads := func(s *Server) bool { return len(s.running.JetStreamClusterPeers()) == len(n.Servers) }
	lags := func(s *Server) bool { return !s.running.JetStreamIsCurrent() }
	return slices.ContainsFunc(n.Servers, leads) && !slices.ContainsFunc(n.Servers, lags)
}

// Connect returns a connection that knows all three servers, and is closed when the test ends.
func (n *Nodes) Connect(t testing.TB) *nats.Conn {
	t.Helper()
	return connect(t, n.URL)
}
