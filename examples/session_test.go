//go:build unix

package examples_test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/internal/testing/testproc"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestEachThreadHasItsOwnCart(t *testing.T) {
	t.Parallel()
	program := filepath.Join(t.TempDir(), "session")
	if out, err := exec.Command("go", "build", "-o", program, "./session").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	f, cmd := pooltest.NewFleet(t), exec.Command(program)
	cmd.Env = []string{"NATS_URL=" + f.Server.URL}
	awaitTools(t, f.Pool, testproc.Start(t, cmd), 1)
	calls := []protocol.ToolCall{pooltest.ToolCall("add_to_cart", `{"item":"tea"}`), pooltest.ToolCall("add_to_cart", `{"item":"milk"}`)}
	for range 2 {
		if got := f.Queue(pool.Options{}, calls...)()[1].Content; got != `["tea","milk"]` {
			t.Errorf("the cart holds %s", got)
		}
	}
}
