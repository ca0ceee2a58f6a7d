package chaos

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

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

	// busy is held by the fault that has the member, and guards process, id and release.
	busy    sync.Mutex
	process *testproc.Process
	id      string
	release release

	mu    sync.Mutex
	input *json.Encoder
	given []Batch // to a caller
}

func (f *fleet) newMember(role string, n int) *member {
	m := &member{fleet: f, role: role, logFile: filepath.Join(f.logs, fmt.Sprint(role, n, ".log"))}
	m.proxies, m.natsURL = f.newLinks()
	m.start()
	return m
}

// newLinks returns a proxy for each node, and their URLs.
func (f *fleet) newLinks() (proxies []*proxytest.Proxy, natsURL string) {
	var urls []string
	for _, node := range f.nodes {
		proxy := proxytest.Start(f.t, node.URL)
		if f.crowded {
			proxy.Before(removal, f.beforeRemoval)
		}
		proxies, urls = append(proxies, proxy), append(urls, proxy.URL)
	}
	return proxies, strings.Join(urls, ",")
}

func (m *member) setLinks(change func(*proxytest.Proxy)) {
	for _, proxy := range m.proxies {
		change(proxy)
	}
}

// start fills the place, and waits until the process is ready. One that ends by itself ends the run.
func (m *member) start() {
	f := m.fleet
	log, err := os.OpenFile(m.logFile, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		f.t.Fatal(err)
	}
	defer log.Close()
	cmd := testproc.Command(m.role, m.natsURL, f.redis.URL, fmt.Sprint(m.release), f.sessionIdle.String())
	reports, output := io.Pipe()
	cmd.Stdout, cmd.Stderr, cmd.Env = output, log, append(cmd.Env, "GORACE=halt_on_error=1")
	input, err := cmd.StdinPipe()
	if err != nil {
		f.t.Fatal(err)
	}
	launched := time.Now()
	process, ready := testproc.Start(f.t, cmd), make(chan string, 1)
	m.process = process
	f.reading.Go(func() {
		<-process.Exited()
		output.Close()
	})
	f.reading.Go(func() {
		id := m.read(reports, ready)
		<-process.Exited()
		if drained := f.journal.isDraining(id) && cmd.ProcessState.Success(); !drained && !process.Killed() {
			logged, _ := os.ReadFile(m.logFile)
			f.abort(fmt.Errorf("a %s ended by itself (%v):\n%s", m.role, cmd.ProcessState, logged[max(len(logged)-4000, 0):]))
		}
	})
	select {
	case m.id = <-ready:
		if m.release.demandsApproval() {
			f.journal.demanding(m.id, launched)
		}
	case <-f.ctx.Done():
	}
	m.attach(input)
}

// read passes on the reports of a process until it ends, and returns its name.
func (m *member) read(reports *io.PipeReader, ready chan<- string) (id string) {
	defer reports.Close()
	for lines := json.NewDecoder(reports); lines.More(); {
		var r report
		if err := lines.Decode(&r); err != nil {
			m.fleet.abort(fmt.Errorf("a %s's report: %w", m.role, err))
			return id
		}
		if r.Ready != "" {
			id = r.Ready
			ready <- id
		}
		m.fleet.journal.add(r)
		if e := r.Ran; e != nil && parks(e.Tool) && !e.Declined && e.Until.IsZero() {
			m.fleet.reading.Go(func() { m.fleet.callBack(*e) })
		}
	}
	return id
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
	m.fleet.journal.expect(batch)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.given = append(m.given, batch)
	_ = m.input.Encode(batch) // if it has been killed, the next one gets the batch
}
