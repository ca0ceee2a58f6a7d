package cache_test

import (
	"bytes"
	"io"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/testing/redistest"
	"github.com/toolpool-dev/toolpool/pkg/cache"
)

type listener struct {
	url      string
	accepted atomic.Int64
}

// serve stands where Redis would, and gives each connection to handle.
func serve(t *testing.T, handle func(net.Conn)) *listener {
	socket, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	l := &listener{url: "redis://" + socket.Addr().String()}
	var handlers sync.WaitGroup
	handlers.Go(func() {
		for conn, err := socket.Accept(); err == nil; conn, err = socket.Accept() {
			l.accepted.Add(1)
			handlers.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = socket.Close()
		handlers.Wait()
	})
	return l
}

func hangUp(net.Conn) {}

func neverAnswer(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) }

// relay stands before a server. It shows each request to pass, and hangs up if that refuses.
func relay(t *testing.T, server *redistest.Server, pass func() bool) (url string) {
	return serve(t, func(client net.Conn) {
		upstream, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "redis://"))
		if err != nil {
			t.Error(err)
			return
		}
		var replies sync.WaitGroup
		defer replies.Wait()
		defer upstream.Close()
		replies.Go(func() { _, _ = io.Copy(client, upstream) })
		request := make([]byte, 64<<10)
		for n, err := client.Read(request); err == nil && pass(); n, err = client.Read(request) {
			_, _ = upstream.Write(request[:n])
		}
	}).url
}

func TestAHitTakesOneRoundTrip(t *testing.T) {
	var requests atomic.Int64
	url := relay(t, redistest.Start(t), func() bool { return requests.Add(1) > 0 })
	c := connect(t, url+patient, zerolog.Nop())
	put(t, c, "g", "n", "v")
	requests.Store(0)
	expect(t, c, "g", "n", "v")
	if n := requests.Load(); n != 1 {
		t.Errorf("a hit took %d requests", n)
	}
}

func TestASilentRedisIsAMissAndIsThenLeftAlone(t *testing.T) {
	silent := serve(t, neverAnswer)
	var log bytes.Buffer
	c := connect(t, strings.Replace(silent.url, "//", "//:hunter2@", 1), zerolog.New(&log))
	start := time.Now()
	for range 100 {
		expect(t, c, "g", "n", "")
	}
	if asked, most := silent.accepted.Load(), 1+int64(time.Since(start)/time.Second); asked > most || asked > 50 {
		t.Errorf("100 reads asked a silent Redis %d times in %v", asked, time.Since(start))
	}
	if strings.Count(log.String(), "Redis failed") != 1 || strings.Contains(log.String(), "hunter2") {
		t.Errorf("want one warning, without the password: %s", &log)
	}
}

func TestMemoryStandsInUntilRedisIsBack(t *testing.T) {
	server := redistest.Start(t)
	var log bytes.Buffer
	c := connect(t, server.URL+patient, zerolog.New(&log))
	put(t, c, "g", "n", "shared")

	server.Kill()
	put(t, c, "g", "n", "alone")
	expect(t, c, "g", "n", "alone")
	limit := cache.Limit{Name: "search", Interval: time.Hour, Workers: 3}
	c.Reserve(t.Context(), limit, 0)
	if wait := c.Reserve(t.Context(), limit, 0); wait.Round(time.Hour) != 3*time.Hour {
		t.Errorf("one of three workers waits %v between turns, want 3h", wait)
	}

	server.Restart()
	put(t, connect(t, server.URL+patient, zerolog.Nop()), "g", "n", "shared again")
	eventually(t, "Redis is used again", func() bool {
		value, _ := c.Get(t.Context(), "g", "n")
		return string(value) == "shared again"
	})
	if !strings.Contains(log.String(), "Redis is back") {
		t.Errorf("the log lacks the recovery: %s", &log)
	}
}

func TestAnInvalidationThatRedisMissedIsSentLater(t *testing.T) {
	server := redistest.Start(t)
	var reachable atomic.Bool
	cutOff := connect(t, relay(t, server, reachable.Load)+patient, zerolog.Nop())
	other := connect(t, server.URL+patient, zerolog.Nop())
	put(t, other, "g", "n", "old")
	cutOff.Invalidate(t.Context(), "g")
	expect(t, other, "g", "n", "old")

	reachable.Store(true)
	eventually(t, "the other worker misses", func() bool {
		expect(t, cutOff, "g", "n", "")
		value, _ := other.Get(t.Context(), "g", "n")
		return value == nil
	})
}

func TestALeaseLastsAsLongAsItsHolder(t *testing.T) {
	url := redistest.Start(t).URL + patient
	dead, live := connect(t, url, zerolog.Nop()), connect(t, url, zerolog.Nop())
	_, kept := live.Get(t.Context(), "g", "kept")
	_, dropped := dead.Get(t.Context(), "g", "dropped")
	_, tookKept := live.Lease(t.Context(), kept)
	_, tookDropped := dead.Lease(t.Context(), dropped)
	if !tookKept || !tookDropped {
		t.Fatal("a free lease was refused")
	}
	_ = dead.Close()
	eventually(t, "the dead holder's lease lapses", func() bool {
		_, ok := live.Lease(t.Context(), dropped)
		return ok
	})
	if _, ok := live.Lease(t.Context(), kept); ok {
		t.Error("the older lease of a live holder lapsed too")
	}
}

func TestABadURLIsExplainedWithoutItsPassword(t *testing.T) {
	for url, want := range map[string]string{
		"":                                "no scheme",
		":hunter2@127.0.0.1:1":            "no scheme",
		"http://:hunter2@127.0.0.1:1":     "scheme",
		"redis://:hunter2%@127.0.0.1:1":   "percent-encode",
		"redis://:1/hunter2@127.0.0.1:1":  "percent-encode",
		"redis://:1?hunter2@127.0.0.1:1":  "percent-encode",
		"redis://:1#hunter2@127.0.0.1:1":  "percent-encode",
		"redis://:hunter2@127.0.0.1:1/db": "database number",
	} {
		_, err := cache.NewRedis(url, zerolog.Nop())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gave %v, want an error with %q and no password", url, err, want)
		}
	}
}
