package orchestrator

import (
	"context"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type resolveCommand struct {
	Key      protocol.Key `arg:"" help:"The key of a call that ended as outcome_unknown."`
	Happened string       `required:"" enum:"true,false" placeholder:"true|false" help:"Whether the call took effect."`
	Note     string       `placeholder:"TEXT" help:"How you know, for the history."`
	By       string       `placeholder:"NAME" help:"Who found out, for the history. Default: your login name."`
}

func (*resolveCommand) Help() string {
	return `The result stands. A call that did not happen is replayed with the other failures, and one that did is never replayed. To correct a mistake, resolve the call again.

Examples:

	orchestrator calls --unresolved
	orchestrator resolve r8k2.0.1 --happened=false --note "The shop has no such refund."`
}

func (c *resolveCommand) Run(ctx context.Context, p *cli.Process) error {
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	resolution := pool.Resolution{Happened: c.Happened == "true", By: orLogin(c.By), Note: c.Note}
	if err := s.pool.Resolve(ctx, c.Key, resolution); err != nil {
		return err
	}
	line := map[string]any{"key": c.Key, "status": "resolved", "happened": resolution.Happened, "by": resolution.By}
	if err := report(p, line, "Call "+string(c.Key)+" is resolved: it "+happenedText(resolution.Happened)+"."); err != nil {
		return err
	}
	if !resolution.Happened { // unlike a key, these filters pass over a call that was already replayed with success
		p.Screen.Notef("To replay the failures: %s", p.Suggest("orchestrator replay --status error --allow-writes --dry-run"))
	}
	return nil
}

func happenedText(happened bool) string {
	if happened {
		return "happened"
	}
	return "did not happen"
}

// recordStatus is statusText with whether a failed call took effect, if that is known.
func recordStatus(r pool.Record) string {
	if r.Happened == nil {
		return statusText(r.Result)
	}
	return statusText(r.Result) + ", " + happenedText(*r.Happened)
}

func resolutionText(e protocol.Event) string {
	text := "resolved" + byText(e)
	if e.Happened != nil {
		text += ": it " + happenedText(*e.Happened)
	}
	return strings.TrimSpace(text + " (" + e.Time.Local().Format(stampLayout) + ")\n" + e.Note)
}
