package orchestrator

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

type showCommand struct {
	Target string `arg:"" name:"run|key" help:"A run's or a batch's id, or a call's key."`
}

func (*showCommand) Help() string {
	return `For a key: the arguments, the queue wait, each try with its worker and raw error, the cache's decision, and what the model was shown. For a run: the transcript, and a timeline of its calls.

Examples:

	orchestrator show r8k2
	orchestrator show r8k2.0.1`
}

func (c *showCommand) Run(ctx context.Context, p *cli.Process) error {
	show, err := (*session).showRun, protocol.CheckName("run id", c.Target)
	if strings.Contains(c.Target, ".") {
		show = (*session).showCall
		_, err = protocol.ParseKey(c.Target)
	}
	if err != nil {
		return cli.Usage(err)
	}
	s, err := openExisting(ctx, p)
	if err != nil {
		return err
	}
	return show(s, ctx, c.Target)
}

// transcript returns an agent's run, or nil for a batch.
func (s *session) transcript(ctx context.Context, id string) (*agent.Result, error) {
	run, err := agent.Read(ctx, s.pool, id)
	if errors.Is(err, pool.ErrNotFound) {
		return nil, nil
	}
	return &run, err
}

// sheet is a page of labelled text. Text from outside is indented, so that it cannot be mistaken for a label.
type sheet struct{ strings.Builder }

// field adds text under a label, unless it is empty.
func (s *sheet) field(label, text string) {
	const width = 12
	text = strings.TrimRight(text, "\n")
	if text != "" {
		fmt.Fprintf(s, "%-*s %s\n", width-1, label, strings.ReplaceAll(terminal.Safe(text), "\n", "\n"+strings.Repeat(" ", width)))
	}
}

func (s *sheet) labels(scope string, meta map[string]string) {
	s.field("Scope", scope)
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(meta)) {
		pairs = append(pairs, name+"="+meta[name])
	}
	s.field("Meta", strings.Join(pairs, "\n"))
}
