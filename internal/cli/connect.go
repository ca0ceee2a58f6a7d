package cli

import (
	"context"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

// Connect connects to the servers of --nats, or else starts or joins the data folder's broker.
func (p *Process) Connect(ctx context.Context) (conn *nats.Conn, disconnect func(), err error) {
	if !p.Embedded() {
		if conn, err = broker.Connect(ctx, p.NATS, broker.Domain(p.NATSDomain)); err != nil {
			return nil, nil, Usage(err)
		}
		return conn, conn.Close, nil
	}
	// The variable alone is ignored here, as are the other NATS_ variables.
	if p.NATSDomain != "" && p.NATSDomain != os.Getenv("NATS_DOMAIN") {
		return nil, nil, Usagef("--nats-domain needs --nats or NATS_URL: the embedded broker has no domain")
	}
	local, err := embedded.Open(ctx, embedded.Config{Dir: p.DataDir})
	if err != nil {
		return nil, nil, Usage(err)
	}
	return local.Conn(), func() {
		if err := local.Close(); err != nil {
			p.Log.Warn().Err(err).Msg("cannot release the data folder")
		}
	}, nil
}
