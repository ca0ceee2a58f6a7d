package api_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestWrongRoutesAreJSONErrors(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{})
	s.do("GET /v1/nothing", "").want(404, "error.kind", "not_found")
	if allow := s.do("DELETE /v1/calls", "").want(405, "error.kind", "method_not_allowed").header.Get("Allow"); allow != "GET, POST" {
		t.Errorf("Allow is %q", allow)
	}
	s.do("GET /mcp", "").refused(405, "takes POST")
}

func TestALargeBodyIsRefused(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t, protocol.Settings{MaxBodyBytes: 1 << 10}), api.Config{})
	large := `{"name": "` + strings.Repeat("x", 3<<10) + `"}`
	for _, route := range []string{"POST /v1/calls", "POST /v1/runs", "POST /mcp"} {
		s.do(route, large).refused(413, "larger than 2048 bytes")
		unannounced := s.request(s.ctx, route, large)
		unannounced.ContentLength = -1
		if status := s.open(unannounced).StatusCode; status != 413 {
			t.Errorf("%s in chunks: status %d", route, status)
		}
	}
}

func (s *server) dial(text string) net.Conn {
	conn := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	s.t.Cleanup(func() { conn.Close() })
	must(io.WriteString(conn, text))
	return conn
}

func TestASlowClientIsDropped(t *testing.T) {
	s := serve(t, pooltest.NewFleet(t), api.Config{Patience: time.Second})
	head := "POST /v1/calls HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token + "\r\n"
	inHead, inBody := s.dial(head), s.dial(head+"Content-Length: 9\r\n\r\n[")
	if text := must(io.ReadAll(inHead)); len(text) > 0 {
		t.Errorf("half a head was answered with %s", text)
	}
	if line := must(bufio.NewReader(inBody).ReadString('\n')); !strings.Contains(line, "408") {
		t.Errorf("half a body was answered with %s", line)
	}
}

func TestAClientThatStopsReadingIsDropped(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	fleet.Serve(pooltest.NewProbe("echo", nil).Tool)
	key := fleet.Do("echo", `{"text": "`+strings.Repeat("x", 64<<10)+`"}`).Key
	s := serve(t, fleet, api.Config{Patience: time.Second})
	request := fmt.Sprintf("GET /v1/calls/%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n\r\n", key, token)
	conn := s.dial(request)
	pooltest.Eventually(t, "the server hangs up", func() bool {
		_, err := io.WriteString(conn, request)
		return err != nil
	})
}

func TestACallMayTakeLongerThanAClientMay(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	const patience = time.Second
	fleet.Serve(pooltest.NewProbe("slow", func(context.Context) error { time.Sleep(2 * patience); return nil }).Tool)
	serve(t, fleet, api.Config{Patience: patience}).do("POST /v1/calls", `{"name": "slow"}`).want(200, "results.0.status", "ok")
}

func TestShutdown(t *testing.T) {
	for name, c := range map[string]struct {
		config api.Config
		status int
	}{
		"lets a request finish":         {api.Config{Grace: time.Hour}, 200},
		"cuts it short after the grace": {api.Config{Grace: time.Millisecond}, 503},
		"cuts it short in a hurry":      {api.Config{Grace: time.Hour, Hurry: func(context.Context) {}}, 503},
	} {
		t.Run(name, func(t *testing.T) {
			fleet, wait := pooltest.NewFleet(t), pooltest.Blocker("wait")
			fleet.Serve(wait.Tool)
			s := serve(t, fleet, c.config)
			conn := s.dial("POST /v1/calls?id=b HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + token + "\r\nContent-Length: 15\r\n\r\n" + `{"name":"wait"}`)
			wait.AwaitRuns(t, 1)
			go s.stop()
			if c.status == 200 {
				pooltest.Eventually(t, "the server stops listening", func() bool {
					other, err := net.Dial("tcp", conn.RemoteAddr().String())
					return err != nil || other.Close() != nil
				})
				wait.Release()
			}
			if response := must(http.ReadResponse(bufio.NewReader(conn), nil)); response.StatusCode != c.status {
				t.Errorf("status %d, want %d", response.StatusCode, c.status)
			}
			wait.Release()
			serve(t, fleet, api.Config{}).do("POST /v1/calls?id=b", `{"name":"wait"}`).want(200, "results.0.status", "ok")
			wait.WantRuns(t, 1)
		})
	}
}

func TestWithoutItsBrokerAServerIsHealthyButUnready(t *testing.T) {
	fleet := pooltest.NewFleet(t)
	s := serve(t, fleet, api.Config{})
	fleet.Server.Stop()
	s.await("GET /readyz", "error.kind", "service_unavailable")
	s.do("GET /healthz", "").want(200)
	fleet.Server.Restart()
	s.await("GET /readyz", "error.kind", "").want(200)
}
