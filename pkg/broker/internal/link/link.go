// Package link holds the settings that every connection to a broker shares, embedded or not.
package link

import (
	"time"

	"github.com/nats-io/nats.go"
)

// Options makes a connection that is silent, notices a dead link within 10 s and reconnects for ever.
func Options() []nats.Option {
	return []nats.Option{
		nats.Name("toolpool"),
		nats.Timeout(4 * time.Second),
		nats.MaxReconnects(-1),
		nats.ReconnectWait(100 * time.Millisecond),
		nats.ReconnectJitter(100*time.Millisecond, 150*time.Millisecond),
		nats.IgnoreAuthErrorAbort(),
		// A buffered write would land long after its writer had given up on it.
		nats.ReconnectBufSize(-1),
		nats.PingInterval(2500 * time.Millisecond),
		nats.MaxPingsOutstanding(3),
		// A write to a full socket holds the connection's lock, which stops the pings too.
		nats.FlusherTimeout(10 * time.Second),
		// The default handler prints to stderr.
		nats.ErrorHandler(func(*nats.Conn, *nats.Subscription, error) {}),
	}
}
