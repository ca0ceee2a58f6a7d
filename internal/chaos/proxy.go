package chaos

import (
	"context"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

// proxy is one process's only way to the broker's nodes.
type proxy struct {
	url string
	// deaf drops what the broker sends, so that writes land and their answers are lost.
	deaf atomic.Bool

	mu    sync.Mutex
	link  context.Context // its connections last as long as this does
	sever context.CancelFunc
}

func newProxy(t testing.TB, nodes []string) *proxy {
	p := &proxy{}
	p.mend()
	var serving sync.WaitGroup
	t.Cleanup(func() { p.cut(); serving.Wait() })
	var urls []string
	for _, node := range nodes {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { listener.Close() })
		urls = append(urls, "nats://"+listener.Addr().String())
		serving.Go(func() {
			for {
				client, err := listener.Accept()
				if err != nil {
					return
				}
				serving.Go(func() { p.relay(client, node) })
			}
		})
	}
	p.url = strings.Join(urls, ",")
	return p
}

// cut closes every connection, and turns new ones away until mend.
func (p *proxy) cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.sever()
}

func (p *proxy) mend() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.deaf.Store(false)
	p.link, p.sever = context.WithCancel(context.Background())
}

func (p *proxy) relay(client net.Conn, node string) {
	defer client.Close()
	p.mu.Lock()
	link, hangUp := context.WithCancel(p.link)
	p.mu.Unlock()
	defer hangUp()
	server, err := new(net.Dialer).DialContext(link, "tcp", node)
	if err != nil {
		return
	}
	context.AfterFunc(link, func() { client.Close(); server.Close() })
	go func() {
		defer hangUp()
		_, _ = io.Copy(server, client)
	}()
	for buffer := make([]byte, 32<<10); err == nil; {
		var n int
		if n, err = server.Read(buffer); n > 0 && !p.deaf.Load() {
			_, err = client.Write(buffer[:n])
		}
	}
}
