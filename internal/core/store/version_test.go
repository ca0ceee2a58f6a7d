package store_test

import (
	"bufio"
	"bytes"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

// relay returns a URL for the server. While old is set, its streams say that they are on 2.11.6,
// and its greeting stays new, as with a new leaf node in front of an old hub.
func relay(t *testing.T, to *natstest.Server, old *atomic.Bool) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	actual := `"_nats.ver":"` + server.VERSION + `"`
	pretended := `"_nats.ver":"2.11.6"`
	pretended += strings.Repeat(" ", len(actual)-len(pretended)) // a message's length is sent before it
	serve := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", strings.TrimPrefix(to.URL, "nats://"))
		if err != nil {
			return
		}
		go func() { _, _ = io.Copy(upstream, client); upstream.Close() }()
		for lines := bufio.NewReader(upstream); err == nil; {
			var line []byte
			if line, err = lines.ReadBytes('\n'); old.Load() {
				line = bytes.ReplaceAll(line, []byte(actual), []byte(pretended))
			}
			_, _ = client.Write(line)
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go serve(client)
		}
	}()
	return "nats://" + listener.Addr().String()
}

func TestAnOldServerIsRefusedBehindANewOneAndAfterAReconnect(t *testing.T) {
	t.Parallel()
	const advice = `"2.11.6" is too old: upgrade nats-server to 2.11.11`
	var old atomic.Bool
	hub := natstest.Start(t)
	url := relay(t, hub, &old)
	s, err := store.Open(t.Context(), connect(t, url), "", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()

	old.Store(true)
	if err := tryOpen(t, connect(t, url)); !says(err, advice) {
		t.Fatalf("opening gave %v", err)
	}
	hub.Restart()
	pooltest.Eventually(t, "the open pool is refused", func() bool { _, err := s.Config.Read(t.Context()); return says(err, advice) })
	old.Store(false)
	pooltest.Eventually(t, "the upgraded server is used", func() bool { _, err := s.Config.Read(t.Context()); return err == nil })
}
