// Package natsproc gives tests JetStream servers that are real processes, and so can be killed with
// SIGKILL. Each is the test binary itself, so TestMain must begin with a call to Main.
//
// Where a clean stop will do, natstest is quicker.
package natsproc

import (
	"bufio"
	"math/rand/v2"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
)

const (
	host         = "127.0.0.1"
	startTimeout = 2 * time.Minute
)

// Server is one nats-server process, which is killed when the test ends.
type Server struct {
	Name string
	// Address is host:port, and URL the same after nats://.
	Address, URL string
	// LogFile holds the log of all its lives.
	LogFile string

	t       testing.TB
	args    []string
	leading chan<- struct{}
	mu      sync.Mutex
	process *testproc.Process
}

// Start starts a server with JetStream on a free loopback port. The flags are nats-server's own, such
// as "-c" and a config file, whose name, address and store are overruled.
func Start(t testing.TB, flags ...string) *Server {
	t.Helper()
	s := newServer(t, "n0", freePorts(t, 1)[0], flags)
	s.Restart()
	return s
}

func newServer(t testing.TB, name, port string, flags []string) *Server {
	dir, address := t.TempDir(), net.JoinHostPort(host, port)
	return &Server{
		Name: name, Address: address, URL: "nats://" + address, LogFile: filepath.Join(dir, name+".log"),
		t: t, args: slices.Concat(flags, []string{"-n", name, "-a", host, "-p", port, "-js", "-sd", dir}),
	}
}

// PID returns the id of its current process.
func (s *Server) PID() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.process.PID()
}

// Kill sends SIGKILL, and waits for the process to end.
func (s *Server) Kill() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.process != nil {
		s.process.Kill()
	}
}

// Restart kills the server if need be, starts it on the same port and store, and waits until it takes connections.
func (s *Server) Restart() {
	s.t.Helper()
	s.Kill()
	s.mu.Lock()
	defer s.mu.Unlock()
	log, err := os.OpenFile(s.LogFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		s.t.Fatal(err)
	}
	defer log.Close()
	cmd := testproc.Command(role, s.args...)
	cmd.Stderr = log
	output, err := cmd.StdoutPipe()
	if err != nil {
		s.t.Fatal(err)
	}
	s.process = testproc.Start(s.t, cmd)
	lines := bufio.NewScanner(output)
	if !lines.Scan() || lines.Text() != saysListening {
		logged, _ := os.ReadFile(s.LogFile)
		s.t.Fatalf("nats-server did not start; does TestMain call natsproc.Main?\n%s\n%s", lines.Text(), logged)
	}
	go func() {
		if lines.Scan() && lines.Text() == saysLeading {
			select {
			case s.leading <- struct{}{}:
			default:
			}
		}
	}()
}

// freePorts picks ports below those that systems hand out, so that no connection takes one while its server is down.
func freePorts(t testing.TB, count int) []string {
	t.Helper()
	const lowest, highest = 12000, 32000
	var ports []string
	for tries := 0; len(ports) < count; tries++ {
		port := strconv.Itoa(lowest + rand.N(highest-lowest))
		listener, err := net.Listen("tcp", net.JoinHostPort(host, port))
		if err == nil {
			defer listener.Close()
			ports = append(ports, port)
		} else if tries > 100 {
			t.Fatal(err)
		}
	}
	return ports
}
