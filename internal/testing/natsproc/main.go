package natsproc

import (
	"errors"
	"flag"
	"fmt"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
)

const role = "nats-server"

// What a server says on its standard output, a line each.
const (
	saysListening = "listening"
	saysLeading   = "leading" // a cluster, whose nodes it has all heard from
)

// Main belongs at the top of TestMain. In a process that this package started it is nats-server, and
// never returns.
func Main() { testproc.Role(role, serve) }

func serve(args []string) error {
	options, err := server.ConfigureOptions(flag.NewFlagSet(role, flag.ContinueOnError), args, nil, nil, nil)
	if err != nil {
		return err
	}
	s, err := server.NewServer(options)
	if err != nil {
		return err
	}
	s.ConfigureLogger()
	s.Start()
	if !s.ReadyForConnections(startTimeout) {
		return errors.New("it takes no connections")
	}
	fmt.Println(saysListening)
	if s.JetStreamIsClustered() {
		go func() {
			for len(s.JetStreamClusterPeers()) < clusterSize {
				time.Sleep(20 * time.Millisecond)
			}
			fmt.Println(saysLeading)
		}()
	}
	s.WaitForShutdown()
	return nil
}
