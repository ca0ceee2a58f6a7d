package orchestrator_test

import "testing"

func TestResolveShowsInTheHistory(t *testing.T) {
	t.Parallel()
	f := newFolder(t, `tools: {pay: {description: Pays., command: [sh, -c, "exit 124"]}}`)
	f.start("call", "pay", "{}", "--id", "b").exits(1)
	f.start("calls", "--unresolved").exits(0).prints("b.0.0")
	f.start("resolve", "b.0.0").exits(2).says("--happened")
	f.start("resolve", "b.0.0", "--happened=false", "--note", "not in the ledger", "--by", "ada").exits(0).prints("did not happen")
	f.start("show", "b.0.0").exits(0).prints("resolved by ada: it did not happen", "not in the ledger")
	f.start("resolve", "b.0.0", "--happened", "true").exits(0)
	f.start("calls").exits(0).prints("error (outcome_unknown), happened")
	f.start("replay", "b.0.0", "--allow-writes").exits(0).says("known to have taken effect")
}
