package broker

import (
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/core/jsdomain"
)

// Domain is an option for Connect that names the JetStream domain that holds the pool, in place of NATS_DOMAIN.
// It is needed where the pool is on the other side of a leaf node's link. Every pool and worker that is
// given the connection uses it. An empty name means the JetStream of the server that is connected to.
func Domain(name string) nats.Option { return jsdomain.Option(name) }
