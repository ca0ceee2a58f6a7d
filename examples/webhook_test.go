//go:build unix

package examples_test

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/server/api"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

func TestTheWebhookEndsItsCall(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("curl"); err != nil {
		t.Skip(err)
	}
	f, dir := pooltest.NewFleet(t), t.TempDir()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	f.Must(err)
	ctx, stop := context.WithCancel(f.Ctx)
	var serving sync.WaitGroup
	defer serving.Wait()
	defer stop()
	serving.Go(func() { _ = api.Serve(ctx, listener, api.Config{Pool: f.Pool, Token: "unused"}) })

	for _, name := range []string{"toolpool.yaml", "render.sh"} {
		text, err := os.ReadFile(filepath.Join("webhook", name))
		f.Must(err)
		f.Must(os.WriteFile(filepath.Join(dir, name), []byte(strings.ReplaceAll(string(text), "127.0.0.1:8080", listener.Addr().String())), 0o600))
	}
	file, err := config.Load(filepath.Join(dir, "toolpool.yaml"))
	f.Must(err)
	f.Serve(file.Tools...)
	pooltest.Want(t, f.Do("render", `{"scene": "sunset"}`), "ok", "sunset.png is ready")
}
