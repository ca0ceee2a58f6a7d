package broker

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/jsdomain"
	"github.com/toolpool-dev/toolpool/internal/core/natsversion"
)

// probeTimeout is short because no answer is not an error: the cluster may be electing, or the user not allowed to ask.
const probeTimeout = 500 * time.Millisecond

const onALeaf = "; on a leaf node, name the hub's domain in NATS_DOMAIN instead"

// checkServer refuses only a server that is known to be unfit.
func checkServer(ctx context.Context, conn *nats.Conn) error {
	if err := natsversion.Check(conn.ConnectedServerVersion()); err != nil {
		return err
	}

	// A server without JetStream of its own may still reach it through a cluster or as a leaf.
	hasJetStream, _ := conn.ConnectedServerJetStream()
	js, err := jetstream.NewWithAPIPrefix(conn, jsdomain.APIPrefix(conn))
	if err != nil {
		return err
	}
	probe, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	_, err = js.AccountInfo(probe)
	notForAccount := errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount)
	absent := notForAccount || errors.Is(err, jetstream.ErrJetStreamNotEnabled)
	switch domain := jsdomain.Of(conn); {
	case domain != "" && absent:
		return fmt.Errorf("no JetStream answers in the domain %q: check NATS_DOMAIN, "+
			"that any leaf node's link is up, and that this user's account has JetStream there", domain)
	case hasJetStream && notForAccount:
		return errors.New("this user's account has no JetStream: add `jetstream: enabled` to the account" + onALeaf)
	case !hasJetStream && absent:
		return errors.New("the server has no JetStream: start it with nats-server -js" + onALeaf)
	}
	return ctx.Err()
}
