package cli

import (
	"context"
	"os"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/broker"
)

// Connect connects to the servers of --nats, or else starts or joins the data folder's broker.
// The connection lasts until the command returns.
func (p *Process) Connect(ctx context.Context) (*nats.Conn, error) {
	if !p.Embedded() {
		p.warnOfUnusedKey()
		conn, err := broker.Connect(ctx, p.NATS, broker.Domain(p.NATSDomain))
		if err != nil {
			return nil, Usage(err)
		}
		p.Defer(conn.Close)
		return conn, nil
	}
	// The variable alone is ignored here, as are the other NATS_ variables.
	if p.NATSDomain != "" && p.NATSDomain != os.Getenv("NATS_DOMAIN") {
		return nil, Usagef("--nats-domain needs --nats or NATS_URL: the embedded broker has no domain")
	}
	local, err := p.OpenEmbedded(ctx, "")
	if err != nil {
		return nil, Usage(err)
	}
	p.Defer(func() {
		if err := local.Close(); err != nil {
			p.Log.Warn().Err(err).Msg("cannot release the data folder")
		}
	})
	return local.Conn(), nil
}
