package api

import (
	"net"
	"slices"
	"time"
)

// impatientListener drops a client that stops reading. http.Server's WriteTimeout cannot: it bounds
// a whole answer, which may wait an hour for its calls.
type impatientListener struct {
	net.Listener
	patience time.Duration
}

func (l impatientListener) Accept() (net.Conn, error) {
	conn, err := l.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return impatientConn{conn, l.patience}, nil
}

type impatientConn struct {
	net.Conn
	patience time.Duration
}

func (c impatientConn) Write(data []byte) (written int, err error) {
	for piece := range slices.Chunk(data, 256<<10) {
		if err := c.SetWriteDeadline(time.Now().Add(c.patience)); err != nil {
			return written, err
		}
		n, err := c.Conn.Write(piece)
		written += n
		if err != nil {
			return written, err
		}
	}
	return written, nil
}

// CloseWrite lets http.Server deliver a refusal to a client that is still sending.
func (c impatientConn) CloseWrite() error {
	if tcp, ok := c.Conn.(*net.TCPConn); ok {
		return tcp.CloseWrite()
	}
	return nil
}
