package cli

import (
	"context"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

// Connect connects to the servers of --nats, or else starts or joins the data folder's broker.
func (p *Process) Connect(ctx context.Context) (conn *nats.Conn, disconnect func(), err error) {
	if !p.Embedded() {
		if conn, err = broker.Connect(ctx, p.NATS); err != nil {
			return nil, nil, Usage(err)
		}
		return conn, conn.Close, nil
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
