package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// probeTimeout is short because silence is no fault: the cluster may be electing, or the user not allowed to ask.
const probeTimeout = 500 * time.Millisecond

// checkServer refuses only a server that is known to be unfit.
func checkServer(ctx context.Context, conn *nats.Conn) error {
	var major, minor int
	version := conn.ConnectedServerVersion()
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err == nil && (major < 2 || major == 2 && minor < 11) {
		return fmt.Errorf("the server's version %q is too old: upgrade nats-server to 2.11 or later", version)
	}

	// A server without JetStream of its own may still reach it through a cluster or as a leaf.
	hasJetStream, _ := conn.ConnectedServerJetStream()
	js, err := jetstream.New(conn)
	if err != nil {
		return err
	}
	probe, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err = js.AccountInfo(probe)
	notForAccount := errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
	switch {
	case hasJetStream && notForAccount:
		return errors.New("this user's account has no JetStream: add `jetstream: enabled` to the account")
	case !hasJetStream && (notForAccount || errors.Is(err, jetstream.ErrJetStreamNotEnabled)):
		return errors.New("the server has no JetStream: start it with nats-server -js")
	}
	return ctx.Err()
}
