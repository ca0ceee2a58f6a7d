package embedded_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func open(t *testing.T, config embedded.Config) *embedded.Broker {
	t.Helper()
	b, err := embedded.Open(t.Context(), config)
	check(t, err)
	t.Cleanup(func() { check(t, b.Close()) })
	return b
}

func refused(t *testing.T, config embedded.Config, want string) {
	t.Helper()
	b, err := embedded.Open(t.Context(), config)
	if err == nil {
		b.Close()
	}
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("%+v: got %v, want %q", config, err, want)
	}
}

func admits(t *testing.T, b *embedded.Broker, token string) bool {
	t.Helper()
	conn, err := nats.Connect(b.URL(), nats.Token(token))
	if errors.Is(err, nats.ErrAuthorization) {
		return false
	}
	check(t, err)
	conn.Close()
	return true
}

func TestOnlyTheOwnerGetsIn(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "new é", "data")
	b := open(t, embedded.Config{Dir: dir})
	if !strings.HasPrefix(b.URL(), "nats://127.0.0.1:") || admits(t, b, "") || admits(t, b, "guess") || !admits(t, b, b.Token()) {
		t.Errorf("%s is not on loopback behind its token", b.URL())
	}
	for path, want := range map[string]os.FileMode{dir: 0o700, filepath.Join(dir, "token"): 0o600} {
		info, err := os.Stat(path)
		check(t, err)
		if runtime.GOOS != "windows" && info.Mode().Perm() != want {
			t.Errorf("%s has mode %v", path, info.Mode())
		}
	}
	check(t, b.Close())
	if open(t, embedded.Config{Dir: dir}).Token() != b.Token() {
		t.Error("the token changed on a restart")
	}
}

func TestATokenFileFromAnEditor(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "token")
	check(t, os.WriteFile(path, []byte("\ufeffmine\r\n"), 0o644))
	if !admits(t, open(t, embedded.Config{Dir: dir}), "mine") {
		t.Error("the file's token is refused")
	}
	info, err := os.Stat(path)
	check(t, err)
	if runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("the file has mode %v", info.Mode())
	}
	check(t, os.WriteFile(path, []byte("changed"), 0o600))
	refused(t, embedded.Config{Dir: dir}, "token has changed")
	check(t, os.Remove(path))
	refused(t, embedded.Config{Dir: dir}, "token has changed")
}

func TestListen(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	check(t, err)
	defer taken.Close()
	config := embedded.Config{Dir: t.TempDir(), Listen: taken.Addr().String(), Token: "fleet"}
	refused(t, config, config.Listen)
	check(t, taken.Close())

	b, joined := open(t, config), open(t, embedded.Config{Dir: config.Dir})
	if b.URL() != "nats://"+config.Listen || joined.URL() != b.URL() || b.Token() != "fleet" || !admits(t, b, "fleet") {
		t.Errorf("serves at %s, and is joined at %s", b.URL(), joined.URL())
	}
	refused(t, config, "another process holds it")
}

func TestBadConfig(t *testing.T) {
	file := filepath.Join(t.TempDir(), "file")
	check(t, os.WriteFile(file, nil, 0o600))
	refused(t, embedded.Config{}, "needs a data folder")
	refused(t, embedded.Config{Dir: file}, "cannot make the data folder")
	refused(t, embedded.Config{Dir: t.TempDir(), Listen: "4222"}, "write HOST:PORT")
}
