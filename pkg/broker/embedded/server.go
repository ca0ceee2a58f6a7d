package embedded

import (
	"cmp"
	"crypto/subtle"
	"fmt"
	"net"
	"slices"
	"strconv"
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

// startServer returns a server that is listening.
func startServer(dir, listen string, accepted tokens) (runningServer, error) {
	host, portText, err := net.SplitHostPort(cmp.Or(listen, "127.0.0.1:0"))
	port, portErr := strconv.ParseUint(portText, 10, 16)
	if err != nil || portErr != nil {
		return nil, fmt.Errorf("cannot listen on %q: write HOST:PORT, such as 0.0.0.0:4222", listen)
	}
	s, err := server.NewServer(&server.Options{
		Host:                       host,
		Port:                       cmp.Or(int(port), server.RANDOM_PORT),
		CustomClientAuthentication: accepted,
		NoSigs:                     true,
		JetStream:                  true,
		StoreDir:                   dir,
		SyncInterval:               time.Second,
		// By default every stream's MaxBytes must fit the free disk, even if the stream stays empty.
		JetStreamMaxStore: 1 << 60,
	})
	if err != nil {
		return nil, err
	}
	fatal := make(fatalLog, 1)
	s.SetLogger(fatal, false, false)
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

// fatalLog keeps the first fatal line, the server's only account of a failed start, and drops the rest.
type fatalLog chan string

func (l fatalLog) Fatalf(format string, v ...any) {
	select {
	case l <- fmt.Sprintf(format, v...):
	default:
	}
}

func (fatalLog) Errorf(string, ...any)  {}
func (fatalLog) Warnf(string, ...any)   {}
func (fatalLog) Noticef(string, ...any) {}
func (fatalLog) Debugf(string, ...any)  {}
func (fatalLog) Tracef(string, ...any)  {}
