package natsproc

import (
	"fmt"
	"net"
	"slices"
	"strings"
	"testing"
	"time"
)

const clusterSize = 3

// Nodes is a cluster of three servers. Servers[i] has the name "n<i>".
type Nodes struct {
	Servers []*Server
	// URL lists all three, with commas between.
	URL string
}

// Cluster starts three servers, each with the flags that Start takes, and waits until they can place
// a stream of three replicas. They do not advertise each other, so a client behind a proxy stays there.
func Cluster(t testing.TB, flags ...string) *Nodes {
	t.Helper()
	ports := freePorts(t, 2*clusterSize)
	var routes, urls []string
	for _, port := range ports[clusterSize:] {
		routes = append(routes, "nats://"+net.JoinHostPort(host, port))
	}
	var nodes Nodes
	leading := make(chan struct{}, 1)
	for i, route := range routes {
		s := newServer(t, fmt.Sprint("n", i), ports[i], slices.Concat(flags, []string{
			"-cluster_name", "test", "-cluster", route, "-routes", strings.Join(routes, ","), "-no_advertise",
		}))
		s.leading = leading
		s.Restart()
		nodes.Servers, urls = append(nodes.Servers, s), append(urls, s.URL)
	}
	nodes.URL = strings.Join(urls, ",")
	select {
	case <-leading:
	case <-time.After(startTimeout):
		t.Fatal("the cluster elected no leader")
	}
	return &nodes
}
