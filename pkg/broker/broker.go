// Package broker connects to NATS servers with the options that a pool depends on.
//
// It links no server. For one that runs in process, see the embedded package.
package broker

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/core/jsdomain"
	"github.com/toolpool-dev/toolpool/pkg/broker/internal/link"
)

// Connect connects to one of the comma-separated servers in url, or in NATS_URL if url is empty.
//
// Credentials and TLS come from the URL or from the NATS CLI's variables: NATS_USER, NATS_PASSWORD,
// NATS_TOKEN, NATS_CREDS, NATS_NKEY, NATS_CERT, NATS_KEY and NATS_CA.
// NATS_INBOX_PREFIX names the subjects for replies, and NATS_DOMAIN the JetStream domain: see [Domain].
// The options are applied last.
//
// Each server is tried once, and one older than 2.11.11 or without JetStream is an error. From then on
// the connection reconnects for ever, whatever becomes of ctx. While it is down, a publish fails at
// once with nats.ErrReconnectBufExceeded.
func Connect(ctx context.Context, url string, opts ...nats.Option) (*nats.Conn, error) {
	url = cmp.Or(url, os.Getenv("NATS_URL"))
	where, err := withoutSecrets(url)
	if err != nil {
		return nil, err
	}
	conn, err := dial(ctx, url, jsdomain.Keep(slices.Concat(link.Options(), environment(), opts)))
	if err != nil {
		return nil, fmt.Errorf("cannot connect to NATS at %s: %w%s", where, err, advice(err))
	}
	if err := checkServer(ctx, conn); err != nil {
		conn.Close()
		return nil, fmt.Errorf("cannot use NATS at %s: %w", where, err)
	}
	return conn, nil
}

// dial returns as soon as ctx ends. nats.Connect cannot be stopped, so it is left to its timeout.
func dial(ctx context.Context, url string, options nats.Option) (*nats.Conn, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	type outcome struct {
		conn *nats.Conn
		err  error
	}
	done := make(chan outcome)
	go func() {
		conn, err := nats.Connect(url, options)
		select {
		case done <- outcome{conn, err}:
		case <-ctx.Done():
			if err == nil {
				conn.Close()
			}
		}
	}()
	select {
	case o := <-done:
		return o.conn, o.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}
