// Package natstest gives tests real JetStream servers: in process, on free loopback ports, and
// stopped when the test ends.
package natstest

import (
	"net"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/broker"
)

// Server is one nats-server.
type Server struct {
	URL string

	t       testing.TB
	mu      sync.Mutex
	options *server.Options
	running *server.Server
	// reserved releases the ports that are held while it is stopped.
	reserved []func()
}

// Start starts a server. Each configure function may change its options first.
func Start(t testing.TB, configure ...func(*server.Options)) *Server {
	t.Helper()
	s := &Server{t: t, options: &server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, NoLog: true,
		JetStream: true, StoreDir: t.TempDir(), JetStreamMaxStore: 1 << 60,
	}}
	for _, change := range configure {
		change(s.options)
	}
	t.Cleanup(func() {
		s.Stop()
		s.mu.Lock()
		defer s.mu.Unlock()
		s.releasePorts()
	})
	s.Restart()
	s.URL = "nats://" + s.running.Addr().String()
	return s
}

// Stop stops the server, if it is running.
func (s *Server) Stop() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.running != nil {
		s.running.Shutdown()
		s.running.WaitForShutdown()
		s.running = nil
		for _, port := range []int{s.options.Port, s.options.LeafNode.Port} {
			if port > 0 {
				s.reserved = append(s.reserved, reserve(port))
			}
		}
	}
}

func (s *Server) releasePorts() {
	for _, release := range s.reserved {
		release()
	}
	s.reserved = nil
}

// Restart stops the server if need be, and starts it on the same port and store.
func (s *Server) Restart() {
	s.t.Helper()
	s.Stop()
	s.mu.Lock()
	defer s.mu.Unlock()
	options := s.options.Clone()
	running, err := server.NewServer(options)
	if err != nil {
		s.t.Fatalf("nats-server: %v", err)
	}
	s.running = running
	s.releasePorts()
	running.Start()
	address, listening := running.Addr().(*net.TCPAddr)
	if !listening {
		s.t.Fatalf("nats-server did not start on port %d", s.options.Port)
	}
	s.options.Port, s.options.LeafNode.Port = address.Port, options.LeafNode.Port
}

// Connect returns a connection from broker.Connect, which is closed when the test ends.
func (s *Server) Connect(t testing.TB) *nats.Conn {
	t.Helper()
	return connect(t, s.URL)
}

func connect(t testing.TB, url string) *nats.Conn {
	t.Helper()
	conn, err := broker.Connect(t.Context(), url)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}
