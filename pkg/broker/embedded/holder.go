package embedded

import (
	"context"
	"errors"
	"net"
	"sync"

	"github.com/gofrs/flock"
)

// errHeld reaches a user only when Config.Listen rules out joining.
var errHeld = errors.New("another process holds it, so this one cannot listen: stop that process first, or use another folder")

// holder is a running server, with the locks that make it the folder's only one.
type holder struct {
	held, serving  *flock.Flock
	server         runningServer
	failures       chan string // of writes to the disk
	stopRestarting func()
}

func startHolder(f folder, config Config) (*holder, error) {
	h := &holder{held: flock.New(f.path(holderLock)), serving: flock.New(f.path(servingLock)), stopRestarting: func() {}}
	won, err := h.held.TryLock()
	if err != nil {
		return nil, err
	}
	if !won {
		return nil, errHeld
	}
	if err := h.serve(f, config); err != nil {
		return nil, errors.Join(err, h.stop())
	}
	ctx, cancel := context.WithCancel(context.Background())
	var restarting sync.WaitGroup
	restarting.Go(func() { h.restartAfterFailures(ctx, f, config) })
	h.stopRestarting = func() { cancel(); restarting.Wait() }
	return h, nil
}

func (h *holder) serve(f folder, config Config) error {
	if err := f.encrypt(config); err != nil {
		return err
	}
	token, err := f.ensureToken()
	if err != nil {
		return err
	}
	h.failures = make(chan string, 1)
	if h.server, err = startServer(string(f), config, tokens{token, config.Token}, h.failures); err != nil {
		return err
	}
	address := *h.server.Addr().(*net.TCPAddr)
	if address.IP.IsUnspecified() {
		address.IP = net.IPv4(127, 0, 0, 1)
	}
	if err := f.write(addressFile, address.String()+" "+h.server.ID()); err != nil {
		return err
	}
	return h.serving.Lock()
}

func (h *holder) stop() error {
	h.stopRestarting()
	return errors.Join(h.stopServer(), h.held.Close())
}

func (h *holder) stopServer() error {
	err := h.serving.Close()
	if h.server != nil {
		h.server.Shutdown()
		h.server.WaitForShutdown()
	}
	return err
}
