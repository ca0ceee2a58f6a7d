// Package redistest gives tests a Redis of their own on a free loopback port: redis-server if
// it is on PATH, else miniredis. TOOLPOOL_TEST_REAL_REDIS=1 requires redis-server.
package redistest

import (
	"bufio"
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// Server is one Redis, which is killed when the test ends.
type Server struct {
	URL string

	t       testing.TB
	launch  func(address string) (kill func(), err error)
	address string
	mu      sync.Mutex
	kill    func()
}

// Start starts an empty server.
func Start(t testing.TB) *Server {
	t.Helper()
	s := &Server{t: t, launch: launchMini}
	if program, err := exec.LookPath("redis-server"); err == nil {
		dir := t.TempDir()
		s.launch = func(address string) (func(), error) { return launchReal(program, dir, address) }
	} else if os.Getenv("TOOLPOOL_TEST_REAL_REDIS") == "1" {
		t.Fatalf("TOOLPOOL_TEST_REAL_REDIS=1 needs redis-server: %v", err)
	}
	t.Cleanup(s.Kill)

	var err error
	for range 5 { // another process may take the port before the server does
		s.address = freeAddress(t)
		if s.kill, err = s.launch(s.address); err == nil {
			s.URL = "redis://" + s.address
			return s
		}
	}
	t.Fatal(err)
	return nil
}

// Kill stops the server at once, if it is running. Its data is lost.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kill != nil {
		s.kill()
		s.kill = nil
	}
}

// Restart kills the server if need be, and starts an empty one on the same port.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.mu.Lock()
	defer s.mu.Unlock()
	var err error
	if s.kill, err = s.launch(s.address); err != nil {
		s.t.Fatal(err)
	}
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

func launchReal(program, dir, address string) (kill func(), err error) {
	host, port, _ := net.SplitHostPort(address)
	cmd := exec.Command(program, "--bind", host, "--port", port, "--dir", dir, "--save", "")
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	kill = func() {
		_ = cmd.Process.Kill()
		_ = cmd.Wait()
	}
	var log strings.Builder
	for lines := bufio.NewScanner(output); lines.Scan(); {
		if strings.Contains(lines.Text(), "Ready to accept connections") {
			return kill, nil
		}
		log.WriteString("\n" + lines.Text())
	}
	kill()
	return nil, fmt.Errorf("redis-server did not start:%s", &log)
}

func launchMini(address string) (kill func(), err error) {
	mini := miniredis.NewMiniRedis()
	if err := mini.StartAddr(address); err != nil {
		return nil, fmt.Errorf("miniredis did not start: %w", err)
	}
	stop := make(chan struct{})
	var clock sync.WaitGroup
	clock.Go(func() { // miniredis expires keys only when told that time has passed
		for last := time.Now(); ; {
			select {
			case <-stop:
				return
			case now := <-time.After(5 * time.Millisecond):
				mini.FastForward(now.Sub(last))
				last = now
			}
		}
	})
	return func() {
		close(stop)
		clock.Wait()
		mini.Close()
	}, nil
}
