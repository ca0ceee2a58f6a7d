// Package embedded runs a NATS server with JetStream inside the process, on a data folder.
//
// Any number of processes may open one folder. The first holds it and runs the server, and the rest
// join over loopback. When the holder exits or is killed, one of the others takes over.
// A server whose disk was full is restarted once there is room.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/pkg/broker/internal/link"
)

// joinTimeout leaves a holder time to load a large store.
const joinTimeout = 30 * time.Second

// Config says where a broker keeps its data, and who may reach it.
type Config struct {
	// Dir is the data folder, and is required. If missing it is made, for its owner alone.
	Dir string
	// Listen is HOST:PORT, and defaults to a free loopback port. With it, Open must be the first on Dir.
	Listen string
	// Token is accepted, beside the one kept in Dir, whenever this Broker runs the server.
	Token string
	// Key, if set, has the server encrypt what it stores in Dir. It is at least 32 random bytes, and every
	// process that opens Dir needs it. The first Open with a key encrypts what Dir holds, for good.
	Key string
	// PreviousKey changes a folder's key to Key, and is ignored once that is done. The change drops the
	// server's consumers, which workers make again. To set or change a key, Open must be the first on Dir.
	PreviousKey string
	// Log, if set, hears when the server cannot write to its disk, and when it has recovered.
	Log *zerolog.Logger
}

func (c Config) keys() keys { return keys{c.Key, c.PreviousKey} }

func (c Config) log() *zerolog.Logger { return cmp.Or(c.Log, new(zerolog.Nop())) }

// Broker is a connection to a folder's server, which it may also be running. It is safe for concurrent use.
type Broker struct {
	config Config
	folder folder
	conn   *nats.Conn

	mu      sync.Mutex
	holder  *holder // nil while another runs the server
	address string
	token   string // the folder's
	closed  bool
}

// Open starts the folder's server, or joins the one that runs. ctx bounds only the opening.
func Open(ctx context.Context, config Config) (*Broker, error) {
	if err := config.keys().validate(); err != nil {
		return nil, err
	}
	folder, err := makeFolder(config.Dir)
	if err != nil {
		return nil, err
	}
	b := &Broker{config: config, folder: folder}
	if err := b.connect(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("data folder %s: %w", config.Dir, err), b.Close())
	}
	return b, nil
}

// connect waits out a holder that is starting or stopping.
func (b *Broker) connect(ctx context.Context) error {
	opts := append(link.Options(), nats.SetCustomDialer(dialer{b}), nats.SkipHostLookup(), nats.TokenHandler(b.folderToken))
	for start := time.Now(); ctx.Err() == nil; time.Sleep(5 * time.Millisecond) {
		if err := b.hold(); err != nil {
			return err
		}
		conn, err := nats.Connect("nats://embedded", opts...)
		switch {
		case err == nil:
			b.conn = conn
			return nil
		case errors.Is(err, ErrKey), errors.Is(err, errInUse):
			return err
		case errors.Is(err, nats.ErrAuthorization):
			return errors.New("its token has changed since its broker started: stop the processes that use the folder")
		case os.IsTimeout(err), time.Since(start) > joinTimeout:
			return fmt.Errorf("the process that holds it does not answer (%w): resume or end that process, or use another folder", err)
		}
	}
	return ctx.Err()
}

// hold starts the server, unless it runs already, here or elsewhere.
func (b *Broker) hold() (err error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed {
		return net.ErrClosed
	}
	if b.holder != nil {
		return nil
	}
	b.holder, err = startHolder(b.folder, b.config)
	if errors.Is(err, errHeld) && b.config.Listen == "" {
		return nil
	}
	return err
}

// dialer makes every reconnect a chance to take the folder over.
type dialer struct{ *Broker }

func (d dialer) Dial(_, _ string) (net.Conn, error) {
	if err := d.hold(); err != nil {
		return nil, err
	}
	conn, err := d.folder.dial()
	if err != nil {
		return nil, err
	}
	token, err := d.folder.readToken()
	if err == nil {
		err = d.folder.checkCanJoin(d.config.keys())
	}
	if err != nil {
		return nil, errors.Join(err, conn.Close())
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.address, d.token = conn.RemoteAddr().String(), token
	return conn, nil
}

// Conn returns the connection, which outlives any change of holder. Close closes it.
// It behaves as one from broker.Connect, but reads no environment variable.
func (b *Broker) Conn() *nats.Conn { return b.conn }

// URL returns where this machine reaches the server. It changes with the holder, and holds no token.
func (b *Broker) URL() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return "nats://" + b.address
}

// Token returns Config.Token if set, and else the token kept in the folder.
func (b *Broker) Token() string { return cmp.Or(b.config.Token, b.folderToken()) }

func (b *Broker) folderToken() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.token
}

// Close closes the connection and, if the server runs here, stops it and frees the folder.
// Closing again does nothing.
func (b *Broker) Close() error {
	if b.conn != nil {
		b.conn.Close()
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	holder := b.holder
	b.holder, b.closed = nil, true
	if holder == nil {
		return nil
	}
	return holder.stop()
}
