//go:build unix

package parked_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/natsproc"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/broker"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

const workerRole, serverRole = "worker", "server"

func TestMain(m *testing.M) {
	natsproc.Main()
	testproc.Role(workerRole, func(args []string) error { return work(context.Background(), args[0]) })
	testproc.Role(serverRole, func(args []string) error { return serve(context.Background(), args[0]) })
	m.Run()
}

// report is a line from a process to the test. Ready is a worker's id, or a server's address.
type report struct {
	Ready, Token string
	Usage        usage
}

type usage struct{ HeapKiB, Goroutines int }

func (r report) send() error { return json.NewEncoder(os.Stdout).Encode(r) }

// announce says that the process is ready, and then answers each SIGUSR1 with its usage.
func announce(name string) {
	asked := make(chan os.Signal, 1)
	signal.Notify(asked, syscall.SIGUSR1)
	for err := (report{Ready: name}).send(); err == nil; {
		<-asked
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // for what a sync.Pool held
		runtime.ReadMemStats(&stats)
		err = report{Usage: usage{int(stats.HeapAlloc >> 10), runtime.NumGoroutine()}}.send()
	}
}

func work(ctx context.Context, url string) error {
	conn, err := broker.Connect(ctx, url)
	if err != nil {
		return err
	}
	handOver := func(ctx context.Context) error { return report{Token: tools.CallbackToken(ctx)}.send() }
	job := pooltest.NewProbe("job", handOver, tools.Callback(), tools.Deadline(72*time.Hour))
	w, err := worker.New(conn, worker.Config{Tools: []*tools.Tool{job.Tool}})
	if err != nil {
		return err
	}
	go func() {
		<-w.Started()
		announce(w.Info().ID)
	}()
	return w.Run(ctx)
}

func serve(ctx context.Context, url string) error {
	conn, err := broker.Connect(ctx, url)
	if err != nil {
		return err
	}
	p, err := pool.Open(ctx, conn, pool.Config{})
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	go announce(listener.Addr().String())
	return api.Serve(ctx, listener, api.Config{Pool: p, Token: "unused"})
}

// process is a worker or a server. Its tokens may be read once it is killed.
type process struct {
	*testproc.Process
	name    string
	tokens  []string
	reports chan report
	reading sync.WaitGroup
	output  io.Closer
}

func start(t *testing.T, role, url string) *process {
	reader, writer := io.Pipe()
	cmd := testproc.Command(role, url)
	cmd.Stdout, cmd.Stderr = writer, os.Stderr
	p := &process{Process: testproc.Start(t, cmd), reports: make(chan report, 1), output: writer}
	p.reading.Go(func() {
		for lines := json.NewDecoder(reader); ; {
			var r report
			switch err := lines.Decode(&r); {
			case err != nil:
				return
			case r.Token != "":
				p.tokens = append(p.tokens, r.Token)
			default:
				p.reports <- r
			}
		}
	})
	t.Cleanup(p.Kill)
	select {
	case r := <-p.reports:
		p.name = r.Ready
	case <-p.Exited():
		t.Fatalf("the %s has exited", role)
	}
	return p
}

func (p *process) Kill() {
	p.Process.Kill()
	p.output.Close()
	p.reading.Wait()
}

func (p *process) usage() usage {
	p.Signal(syscall.SIGUSR1)
	return (<-p.reports).Usage
}

func open(t *testing.T, url string) *pool.Pool {
	conn, err := broker.Connect(t.Context(), url)
	must(t, err)
	t.Cleanup(conn.Close)
	p, err := pool.Open(t.Context(), conn, pool.Config{})
	must(t, err)
	t.Cleanup(p.Close)
	return p
}

func post(client *http.Client, url, body string) (string, error) {
	response, err := client.Post(url, "text/plain", strings.NewReader(body))
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", response.Status, answer)
	}
	return string(answer), err
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
