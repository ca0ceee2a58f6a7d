package natstest

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// Hub starts a server that takes leaf nodes. Its JetStream has the given domain, which may be empty.
func Hub(t testing.TB, domain string, configure ...func(*server.Options)) *Server {
	t.Helper()
	return Start(t, append(configure, func(o *server.Options) {
		o.ServerName, o.JetStreamDomain = "hub", domain
		o.LeafNode.Host, o.LeafNode.Port = "127.0.0.1", server.RANDOM_PORT
	})...)
}

// Leaf starts a leaf node of hub, with a JetStream of its own in the given domain, which may be empty.
// It links as soon as hub runs: see AwaitLink.
func Leaf(t testing.TB, hub *Server, domain string, configure ...func(*server.Options)) *Server {
	t.Helper()
	link := func(o *server.Options) {
		address := &url.URL{Scheme: "nats", Host: fmt.Sprint("127.0.0.1:", hub.options.LeafNode.Port)}
		o.ServerName, o.JetStreamDomain = "leaf", domain
		o.LeafNode.Remotes = []*server.RemoteLeafOpts{{URLs: []*url.URL{address}}}
		o.LeafNode.ReconnectInterval = 20 * time.Millisecond
	}
	return Start(t, append([]func(*server.Options){link}, configure...)...)
}

// AwaitLink waits until a hub and its leaf know of each other's subscriptions, and so of their streams.
// The options hold any login that the two need.
func AwaitLink(t testing.TB, hub, leaf *Server, opts ...nats.Option) {
	t.Helper()
	var ends [2]*nats.Conn
	for i, s := range []*Server{hub, leaf} {
		conn, err := nats.Connect(s.URL, opts...)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		ends[i] = conn
	}
	// A new link sends its subscriptions in any order, and later ones after them. So it is crossed twice.
	for range 2 {
		awaitAnswer(t, ends[0], ends[1])
		awaitAnswer(t, ends[1], ends[0])
	}
}

func awaitAnswer(t testing.TB, asking, answering *nats.Conn) {
	t.Helper()
	subject := nats.NewInbox()
	if _, err := answering.Subscribe(subject, func(msg *nats.Msg) { _ = msg.Respond([]byte("here")) }); err != nil {
		t.Fatal(err)
	}
	for start := time.Now(); time.Since(start) < time.Minute; time.Sleep(10 * time.Millisecond) {
		if _, err := asking.Request(subject, nil, time.Second); err == nil {
			return
		}
	}
	t.Fatal("the leaf node did not link to its hub")
}
