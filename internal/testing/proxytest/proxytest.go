// Package proxytest puts a TCP proxy between a client and a test's own server, so that the test
// can freeze or cut the link.
package proxytest

import (
	"net"
	"net/url"
	"sync"
	"testing"
	"time"
)

// Proxy listens on a free loopback port until the test ends.
type Proxy struct {
	// URL is the server's, with the proxy's address.
	URL string

	mu      sync.Mutex
	changed *sync.Cond
	state   state
	delay   time.Duration
	latency time.Duration
	traffic *Traffic
	watch   watch
	conns   []net.Conn
}

type state int

const (
	open state = iota
	frozen
	deaf
	cut
)

// Start starts a proxy for the server at serverURL.
func Start(t testing.TB, serverURL string) *Proxy {
	t.Helper()
	address, err := url.Parse(serverURL)
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	server := address.Host
	address.Host = listener.Addr().String()
	p := &Proxy{URL: address.String()}
	p.changed = sync.NewCond(&p.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { p.link(client, server) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

// Freeze holds back all bytes, as if the client were suspended.
func (p *Proxy) Freeze() { p.set(frozen) }

// Deafen holds back only the server's bytes, so that requests land and get no answer.
func (p *Proxy) Deafen() { p.set(deaf) }

// Cut closes every connection, dropping what was held back, and refuses new ones.
func (p *Proxy) Cut() { p.set(cut) }

// Slow delays each of the server's answers from now on.
func (p *Proxy) Slow(delay time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delay = delay
}

// Heal ends a freeze or a cut, and delivers what is held back.
func (p *Proxy) Heal() { p.set(open) }

func (p *Proxy) set(next state) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.state = next; next == cut {
		for _, conn := range p.conns {
			conn.Close()
		}
		p.conns = nil
	}
	p.changed.Broadcast()
}

func (p *Proxy) link(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	p.mu.Lock()
	refused := p.state == cut
	p.conns = append(p.conns, client, server)
	if p.traffic != nil {
		client = narrowConn{client, p.traffic}
	}
	if p.latency > 0 {
		client = &lateConn{Conn: client, latency: p.latency}
	}
	p.mu.Unlock()
	if refused {
		return
	}
	var both sync.WaitGroup
	both.Go(func() { p.pipe(server, client, false) })
	p.pipe(client, server, true)
	both.Wait()
}

func (p *Proxy) pipe(to, from net.Conn, fromServer bool) {
	defer to.Close()
	p.mu.Lock()
	watch := p.watch
	p.mu.Unlock()
	for buffer := make([]byte, 32<<10); ; {
		n, readErr := from.Read(buffer)
		p.mu.Lock()
		for p.state == frozen || p.state == deaf && fromServer {
			p.changed.Wait()
		}
		delay := p.delay
		p.mu.Unlock()
		if fromServer {
			time.Sleep(delay)
		} else {
			watch.see(buffer[:n])
		}
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
