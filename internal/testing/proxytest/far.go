package proxytest

import (
	"net"
	"slices"
	"time"
)

// Far makes connections from now on as if to a distant server: its answers come after latency,
// however many are on their way.
func (p *Proxy) Far(latency time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latency = latency
}

// lateConn writes everything a fixed time late.
type lateConn struct {
	net.Conn
	latency time.Duration
	// last is closed once the latest write has been made.
	last chan struct{}
}

func (c *lateConn) Write(data []byte) (int, error) {
	held, before, done := slices.Clone(data), c.last, make(chan struct{})
	c.last = done
	time.AfterFunc(c.latency, func() {
		defer close(done)
		if before != nil {
			<-before
		}
		_, _ = c.Conn.Write(held) // the reading side notices a closed connection
	})
	return len(data), nil
}
