//go:build unix

package released_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

// site is a broker, and a working folder with a copy of testdata, which both versions' programs use.
type site struct {
	t          *testing.T
	dir        string
	broker     *natstest.Server
	brokerData string
	old, new   programs
}

// newSite returns a site with no pool yet.
func newSite(t *testing.T) *site {
	t.Helper()
	if !*enabled {
		t.Skip("it builds the release, which is slow: run make test-released")
	}
	t.Parallel()
	s := &site{t: t, dir: t.TempDir()}
	if err := os.CopyFS(s.dir, os.DirFS("testdata")); err != nil {
		t.Fatal(err)
	}
	s.broker = natstest.Start(t, func(options *server.Options) { s.brokerData = options.StoreDir })
	s.old = programs{t: t, version: "old", bin: oldBin, dir: s.dir, url: s.broker.URL}
	s.new = programs{t: t, version: "new", bin: newBin, dir: s.dir, url: s.broker.URL}
	return s
}

// releasedSite returns a site whose pool the release has made, with any flags of its pool command.
func releasedSite(t *testing.T, settings ...string) *site {
	t.Helper()
	s := newSite(t)
	s.old.worker().stop()
	s.old.succeeds(append([]string{"pool"}, settings...)...)
	return s
}

// ledger returns the side effects so far, in order.
func (s *site) ledger() []string {
	data, _ := os.ReadFile(filepath.Join(s.dir, "ledger")) // the first effect makes it
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' })
}

func (s *site) wantLedger(want ...string) {
	s.t.Helper()
	if got := s.ledger(); !slices.Equal(got, want) {
		s.t.Errorf("the side effects are %q, want %q", got, want)
	}
}

func (s *site) awaitEffect(effect string) {
	s.t.Helper()
	pooltest.Eventually(s.t, "the ledger has: "+effect, func() bool { return slices.Contains(s.ledger(), effect) })
}

// proceed lets the tool "wait" finish.
func (s *site) proceed() {
	s.t.Helper()
	if err := os.WriteFile(filepath.Join(s.dir, "proceed"), nil, 0o600); err != nil {
		s.t.Fatal(err)
	}
}

// loseBrokerData restarts the broker with nothing stored.
func (s *site) loseBrokerData() {
	s.t.Helper()
	s.broker.Stop()
	if err := os.RemoveAll(s.brokerData); err != nil {
		s.t.Fatal(err)
	}
	s.broker.Restart()
}

func wantText(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

func wantMention(t *testing.T, got, want string) {
	t.Helper()
	if !strings.Contains(got, want) {
		t.Errorf("want %q in:\n%s", want, got)
	}
}
