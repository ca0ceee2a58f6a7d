package pool_test

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestOneOfTwoRacingTokensGetsTheNameAndOnlyItsHashIsStored(t *testing.T) {
	t.Parallel()
	var dir string
	broker := natstest.Start(t, func(o *server.Options) { dir = o.StoreDir })
	f := pooltest.FleetOn(t, broker)
	var texts [2]string
	var errs [2]error
	var racing sync.WaitGroup
	for i := range texts {
		racing.Go(func() { texts[i], errs[i] = f.CreateToken(f.Ctx, protocol.Token{Name: "app"}) })
	}
	racing.Wait()
	if (errs[0] == nil) == (errs[1] == nil) || !errors.Is(errors.Join(errs[:]...), pool.ErrConflict) {
		t.Fatalf("got %v", errs)
	}
	text := texts[0] + texts[1]
	hash, _, _ := store.HashToken(text)
	broker.Stop()
	var files []byte
	f.Must(filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, must(os.ReadFile(path))...)
		}
		return err
	}))
	if bytes.Contains(files, []byte(text)) || !bytes.Contains(files, []byte(hash)) {
		t.Error("the broker's files must have the token's hash, and not its text")
	}
}

func TestTokensAreNoRunsAndOutliveThem(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t, protocol.Settings{RunRetention: time.Second})
	for _, name := range []string{"head", "log"} { // as the subjects of a run end
		must(f.CreateToken(f.Ctx, protocol.Token{Name: name}))
	}
	must(must(agent.New(f.Pool, agent.Config{Model: script.New(script.Turn{Say: "Hi"})})).Run(f.Ctx, "Hi", agent.Options{}))
	pooltest.Eventually(t, "no run is listed", func() bool {
		f.Must(janitor.Pass(f.Ctx, f.Store(), 0))
		for _, err := range agent.List(f.Ctx, f.Pool) {
			f.Must(err)
			return false
		}
		return true
	})
	if tokens := must(f.Tokens(f.Ctx)); len(tokens) != 2 {
		t.Errorf("got %v", tokens)
	}
}

func TestAtFormatOneThereAreNoTokens(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	const subject = "toolpool.default.settings"
	settings := must(must(f.JetStream().Stream(f.Ctx, "TOOLPOOL_default_CONFIG")).GetLastMsgForSubject(f.Ctx, subject)).Data
	must(f.JetStream().Publish(f.Ctx, subject, bytes.Replace(settings, []byte(`"v":2`), []byte(`"v":1`), 1)))
	if _, err := f.CreateToken(f.Ctx, protocol.Token{Name: "app"}); !errors.Is(err, pool.ErrConflict) || !strings.Contains(err.Error(), "upgrade it") {
		t.Errorf("got %v", err)
	}
}
