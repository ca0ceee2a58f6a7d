package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/toolpool-dev/toolpool/internal/testing/proxytest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
)

// member is a place in the fleet for a worker or a caller. A new process fills it after each kill.
type member struct {
	fleet   *fleet
	role    string
	logFile string
	// proxies are its only way to the nodes.
	proxies []*proxytest.Proxy
	natsURL string

	// busy is held by the fault that has the member, and guards process and id.
	busy    sync.Mutex
	process *testproc.Process
	id      string

	mu    sync.Mutex
	input *json.Encoder
	given []Batch // to a caller
}

func (f *fleet) newMember(role string, n int) *member {
	m := &member{fleet: f, role: role, logFile: filepath.Join(f.logs, fmt.Sprint(role, n, ".log"))}
	var urls []string
	for _, node := range f.nodes {
		proxy := proxytest.Start(f.t, node.URL)
		m.proxies, urls = append(m.proxies, proxy), append(urls, proxy.URL)
	}
	m.natsURL = strings.Join(urls, ",")
	m.start()
	return m
}

// start fills the place, and waits until the process is ready. One that ends by itself ends the run.
func (m *member) start() {
	f := m.fleet
	log, err := os.OpenFile(m.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		f.t.Fatal(err)
	}
	defer log.Close()
	cmd := testproc.Command(m.role, m.natsURL, f.redis.URL)
	reports, output := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.Env = output, log, append(cmd.Env, "GORACE=halt_on_error=1")
	input, err := cmd.StdinPipe()
	if err != nil {
		f.t.Fatal(err)
	}
	process, ready := testproc.Start(f.t, cmd), make(chan string, 1)
	m.process = process
	f.reading.Go(func() { m.read(reports, ready) })
	f.reading.Go(func() {
		<-process.Exited()
		output.Close()
		if !process.Killed() {
			logged, _ := os.ReadFile(m.logFile)
			f.abort(fmt.Errorf("a %s ended by itself (%v):\n%s", m.role, cmd.ProcessState, logged[max(len(logged)-4000, 0):]))
		}
	})
	select {
	case m.id = <-ready:
	case <-f.ctx.Done():
	}
	m.attach(input)
}

func (m *member) read(reports *io.PipeReader, ready chan<- string) {
	defer reports.Close()
	for lines := json.NewDecoder(reports); lines.More(); {
		var r report
		if err := lines.Decode(&r); err != nil {
			m.fleet.abort(fmt.Errorf("a %s's report: %w", m.role, err))
			return
		}
		if r.Ready != "" {
			ready <- r.Ready
		}
		m.fleet.journal.add(r)
	}
}

// attach gives a new caller the open batches of the one before it, and also the last few that were
// done, whose results must not have changed.
func (m *member) attach(input io.Writer) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.input = json.NewEncoder(input)
	for i, batch := range m.given {
		if i >= len(m.given)-10 || !m.fleet.journal.isDone(batch.Run) {
			_ = m.input.Encode(batch) // if it has ended, so has the run
		}
	}
}

func (m *member) give(batch Batch) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.given = append(m.given, batch)
	_ = m.input.Encode(batch) // if it has been killed, the next one gets the batch
}
