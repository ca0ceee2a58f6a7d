package embedded

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

// runningServer stands for *server.Server in fields, where that type would slow the compiling of every importer.
type runningServer interface {
	Addr() net.Addr
	ID() string
	Shutdown()
	WaitForShutdown()
}

// startServer returns a server that is listening. It offers the cause of each failed write to failures.
func startServer(dir string, config Config, accepted tokens, failures chan<- string) (runningServer, error) {
	host, portText, err := net.SplitHostPort(cmp.Or(config.Listen, "127.0.0.1:0"))
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 0.0.0.0:4222", config.Listen)
	}
	options := storeOptions(dir, keys{current: config.Key})
	options.Host, options.Port, options.CustomClientAuthentication = host, cmp.Or(int(port), server.RANDOM_PORT), accepted
	s, err := start(options, failures)
	if err != nil {
		return nil, err
	}
	return s, nil
}

func storeOptions(dir string, k keys) *server.Options {
	return &server.Options{
		NoSigs:       true,
		JetStream:    true,
		StoreDir:     dir,
		SyncInterval: time.Second,
		// By default every stream's MaxBytes must fit the free disk, even if the stream stays empty.
		JetStreamMaxStore: 1 << 60,
		JetStreamKey:      k.current,
		JetStreamOldKey:   k.previous,
	}
}

func start(options *server.Options, failures chan<- string) (*server.Server, error) {
	s, err := server.NewServer(options)
	if err != nil {
		return nil, err
	}
	fatal := make(chan string, 1)
	s.SetLogger(serverLog{fatal, failures}, false, false)
	s.Start() // returns once it listens or has failed, which spares ReadyForConnections' 25 ms poll
	select {
	case reason := <-fatal:
		s.Shutdown()
		s.WaitForShutdown()
		return nil, fmt.Errorf("its broker did not start: %s", reason)
	default:
		return s, nil
	}
}

// tokens admits a client that has any one of them.
type tokens []string

func (t tokens) Check(client server.ClientAuthentication) bool {
	given := []byte(client.GetOpts().Token)
	return len(given) > 0 && slices.ContainsFunc(t, func(token string) bool {
		return subtle.ConstantTimeCompare(given, []byte(token)) == 1
	})
}

// serverLog passes on the server's only account of a failed start, or of a failed write, and drops the rest.
type serverLog struct{ fatal, failures chan<- string }

func (l serverLog) Fatalf(format string, v ...any) { offer(l.fatal, fmt.Sprintf(format, v...)) }

func (l serverLog) Errorf(format string, v ...any) {
	if line := fmt.Sprintf(format, v...); strings.Contains(strings.ToLower(line), "critical write error") {
		offer(l.failures, line)
	}
}

func (serverLog) Warnf(string, ...any)   {}
func (serverLog) Noticef(string, ...any) {}
func (serverLog) Debugf(string, ...any)  {}
func (serverLog) Tracef(string, ...any)  {}

func offer(to chan<- string, line string) {
	select {
	case to <- line:
	default:
	}
}
