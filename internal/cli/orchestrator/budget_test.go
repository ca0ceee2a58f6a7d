package orchestrator_test

import (
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
)

func TestABudgetAboveTheBrokersLimitIsWarnedOf(t *testing.T) {
	t.Parallel()
	for setting, limit := range map[string]func(*server.Options){
		"max_file_store": func(o *server.Options) { o.JetStreamMaxStore = 100 << 20 },
		"max_storage":    natstest.Account(t, "max_file: 100MB"),
	} {
		f := newFolder(t, ledgerTools, "NATS_URL="+natstest.Start(t, limit).URL)
		f.run(0, "pool").says(setting, "4.0 GiB", "100 MiB", "--max-bytes")
		f.serve().says(setting, "4.0 GiB", "100 MiB")
		if said := f.run(0, "pool", "--max-bytes", "50MiB").stderr.String(); strings.Contains(said, setting) {
			t.Errorf("a budget that fits is warned of: %s", said)
		}
	}
}
