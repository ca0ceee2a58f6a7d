package broker_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/pkg/broker"
)

func TestMain(m *testing.M) {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "NATS_") {
			_ = os.Unsetenv(name)
		}
	}
	goleak.VerifyTestMain(m)
}

// env holds variables for one attempt.
type env map[string]string

// try connects, and wants an error that holds want, or none if want is empty. Every secret in
// these tests holds "s3cret", and no error may.
func try(t *testing.T, url string, variables env, want string) {
	t.Helper()
	t.Run("", func(t *testing.T) {
		for name, value := range variables {
			t.Setenv(name, value)
		}
		conn, err := broker.Connect(t.Context(), url)
		if err == nil {
			conn.Close()
		}
		if text := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(text, want) || strings.Contains(text, "s3cret") {
			t.Errorf("%s with %v: got %v, want %q", url, variables, err, want)
		}
	})
}

// listen serves each connection to a free port with serve, and returns the port's URL.
func listen(t *testing.T, serve func(net.Conn)) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			serve(conn)
			conn.Close()
		}
	}()
	return "nats://" + listener.Addr().String()
}

func TestSeveralURLs(t *testing.T) {
	live, dead := natstest.Start(t).URL, listen(t, func(net.Conn) {})
	try(t, dead+", "+live+",", nil, "")
	try(t, strings.TrimPrefix(live, "nats://"), nil, "")
	try(t, strings.ToUpper(live)+"/\r\n", nil, "")
	try(t, "", env{"NATS_URL": live}, "")
	try(t, live, env{"NATS_URL": dead}, "")
	try(t, with("ann:s3cret", dead), nil, "cannot connect to NATS at "+dead)
	try(t, dead, nil, "check the host and port")
	try(t, " ", nil, "no NATS server is named")
	try(t, strings.Replace(live, "nats:", "http:", 1), nil, "starts with nats://")
}

func TestUnfitServers(t *testing.T) {
	try(t, natstest.Start(t, func(o *server.Options) { o.JetStream = false }).URL, nil, "no JetStream: start it with nats-server -js")

	account := natstest.Start(t, func(o *server.Options) {
		o.Accounts = []*server.Account{server.NewAccount("APP")}
		o.Users = []*server.User{{Username: "ann", Password: "s3cret", Account: o.Accounts[0]}}
	})
	try(t, with("ann:s3cret", account.URL), nil, "account has no JetStream")

	// The server in this module is new, so an old one's greeting is played by hand.
	greeting := func(version string) string {
		return listen(t, func(conn net.Conn) {
			fmt.Fprintf(conn, `INFO {"version":%q,"jetstream":true,"headers":true,"max_payload":1048576}`+"\r\nPONG\r\n", version)
			_, _ = io.Copy(io.Discard, conn)
		})
	}
	for _, version := range []string{"2.10.29", "2.11.0", "2.11.6", "2.11.7", "2.11.11-RC.1"} {
		try(t, greeting(version), nil, `"`+version+`" is too old: upgrade nats-server to 2.11.11 or later`)
	}
	for _, version := range []string{"2.11.11", "2.11.17", "2.12.0"} {
		try(t, greeting(version), nil, "")
	}
}

func TestDomains(t *testing.T) {
	hub := natstest.Hub(t, "hub")
	leaf := natstest.Leaf(t, hub, "", func(o *server.Options) { o.JetStream = false })
	natstest.AwaitLink(t, hub, leaf)
	try(t, hub.URL, env{"NATS_DOMAIN": "hub"}, "")
	try(t, leaf.URL, env{"NATS_DOMAIN": "hub"}, "")
	try(t, leaf.URL, nil, "name the hub's domain in NATS_DOMAIN")
	try(t, leaf.URL, env{"NATS_DOMAIN": "hob"}, `no JetStream answers in the domain "hob"`)
	for _, domain := range []string{"a.b", "*", ">", "a b", "a\r\n", strings.Repeat("a", 256)} {
		try(t, leaf.URL, env{"NATS_DOMAIN": domain}, "is no JetStream domain")
	}

	// The option wins over the variable, and outlasts a name.
	t.Setenv("NATS_DOMAIN", "hob")
	must(broker.Connect(t.Context(), leaf.URL, broker.Domain("hub"), nats.Name("mine"))).Close()
	must(broker.Connect(t.Context(), hub.URL, broker.Domain(""))).Close()
}

func TestCancelEndsTheWaitForASilentServer(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	url := listen(t, func(net.Conn) {
		cancel()
		<-t.Context().Done()
	})
	if _, err := broker.Connect(ctx, url); !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

func TestOutageFailsWritesThenHeals(t *testing.T) {
	s := natstest.Start(t)
	conn := s.Connect(t)
	changes := conn.StatusChanged(nats.RECONNECTING, nats.CONNECTED)
	await := func(want nats.Status) {
		t.Helper()
		for conn.Status() != want {
			select {
			case <-changes:
			case <-time.After(time.Minute):
				t.Fatalf("never %v", want)
			}
		}
	}
	s.Stop()
	await(nats.RECONNECTING)
	if err := conn.Publish("a", nil); !errors.Is(err, nats.ErrReconnectBufExceeded) {
		t.Errorf("a write during the outage gave %v", err)
	}
	s.Restart()
	await(nats.CONNECTED)
	if err := conn.Flush(); err != nil {
		t.Error(err)
	}
}
