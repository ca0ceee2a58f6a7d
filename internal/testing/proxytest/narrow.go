package proxytest

import (
	"net"
	"sync/atomic"
	"time"
)

// Traffic counts the bytes that have passed a narrow link.
type Traffic struct {
	ToServer, ToClient atomic.Int64
	bytesPerSecond     int
}

// Narrow makes connections from now on carry at most bytesPerSecond each way.
func (p *Proxy) Narrow(bytesPerSecond int) *Traffic {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.traffic = &Traffic{bytesPerSecond: bytesPerSecond}
	return p.traffic
}

// narrowConn is a client's connection, on which bytes take their time.
type narrowConn struct {
	net.Conn
	traffic *Traffic
}

func (c narrowConn) Read(data []byte) (int, error) {
	n, err := c.Conn.Read(data)
	c.carry(n, &c.traffic.ToServer)
	return n, err
}

func (c narrowConn) Write(data []byte) (int, error) {
	c.carry(len(data), &c.traffic.ToClient)
	return c.Conn.Write(data)
}

func (c narrowConn) carry(bytes int, count *atomic.Int64) {
	count.Add(int64(bytes))
	time.Sleep(time.Duration(bytes) * time.Second / time.Duration(c.traffic.bytesPerSecond))
}
