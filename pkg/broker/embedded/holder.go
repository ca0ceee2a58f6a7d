package embedded

import (
	"errors"
	"net"

	"github.com/gofrs/flock"
)

// errHeld reaches a user only when Config.Listen rules out joining.
var errHeld = errors.New("another process holds it, so this one cannot listen: stop that process first, or use another folder")

// holder is a running server, with the locks that make it the folder's only one.
type holder struct {
	held, serving *flock.Flock
	server        runningServer
}

func startHolder(f folder, config Config) (*holder, error) {
	h := &holder{held: flock.New(f.path(holderLock)), serving: flock.New(f.path(servingLock))}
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
	return h, nil
}

func (h *holder) serve(f folder, config Config) error {
	token, err := f.ensureToken()
	if err != nil {
		return err
	}
	if h.server, err = startServer(string(f), config.Listen, tokens{token, config.Token}); err != nil {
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
	err := h.serving.Close()
	if h.server != nil {
		h.server.Shutdown()
		h.server.WaitForShutdown()
	}
	return errors.Join(err, h.held.Close())
}
