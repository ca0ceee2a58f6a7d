package orchestrator_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
)

func TestBothProgramsReachAPoolByItsDomain(t *testing.T) {
	t.Parallel()
	hub := natstest.Hub(t, "hub")
	leaf := natstest.Leaf(t, hub, "edge")
	f := newFolder(t, ledgerTools, "NATS_URL="+leaf.URL)
	f.run(0, "tools", "--nats", hub.URL)
	natstest.AwaitLink(t, hub, leaf)

	f.command("toolworker").start().exits(1).says("--nats-domain")
	f.worker("--nats-domain", "hub")
	f.write("open", "")
	f.run(0, "call", "gate", `{"name": "open"}`, "--nats-domain", "hub")
	f.run(2, "tools", "--nats-domain", "hob").says(`no JetStream answers in the domain "hob"`)
	newFolder(t, ledgerTools, "NATS_URL="+leaf.URL, "NATS_DOMAIN=hub").run(0, "tools").prints("gate")
	newFolder(t, ledgerTools).run(2, "tools", "--nats-domain", "hub").says("needs --nats")
}
