package orchestrator_test

import (
	"testing"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

func TestTokensAreCreatedListedAndRevoked(t *testing.T) {
	t.Parallel()
	fleet := pooltest.NewFleet(t)
	f := newFolder(t, "", "NATS_URL="+fleet.Server.URL)
	f.run(0, "tokens", "create", "desk", "--scope", "acme", "--can", "Approve, read", "--tools", "a*,b", "--tools", "c", "--expires", "90d", "--json").prints(`"token":"tp_`)
	f.run(0, "tokens", "--json").prints(`{"name":"desk","scope":"acme","can":["read","approve"],"tools":["a*","b","c"],"expires":"`)
	f.run(0, "tokens").prints("read,approve")
	f.run(2, "tokens", "create", "desk").says("revoke it")
	for _, flag := range []string{"--scope", "--can", "--tools"} {
		f.run(2, "tokens", "create", "wide", flag, "")
	}
	f.run(2, "tokens", "create", "blind", "--can", "approve").says("give it read too")
	f.run(0, "tokens", "revoke", "desk")
	f.run(2, "tokens", "revoke", "desk").says("no token named desk")
	f.run(0, "tokens").says("no tokens")

	fleet.Register(pooltest.NewProbe("pay", nil, tools.Approval()).Tool)
	held := fleet.Do("pay", `{}`)
	fleet.Must(fleet.Reject(dispatch.WithToken(fleet.Ctx, protocol.Token{Name: "desk"}), held.Key, pool.Rejection{By: "ada"}))
	f.run(0, "show", string(held.Key)).prints("by ada with token desk")
}
