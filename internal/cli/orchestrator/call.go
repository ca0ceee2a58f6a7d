package orchestrator

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/mcptool"
)

type callCommand struct {
	Tool string `arg:"" optional:"" help:"The tool's name."`
	Args string `arg:"" optional:"" help:"Its arguments, as a JSON object."`

	File string `short:"f" placeholder:"FILE" help:"Read the calls from FILE, or from stdin for -."`
	ID   string `placeholder:"RUN" help:"Name the batch. Repeating the command then attaches to its calls, and runs none twice."`
	labelFlags
	Thread string `placeholder:"NAME" help:"The conversation that the calls belong to, for {{call.thread}} and the history."`
	priorityFlag
	Deadline        period `placeholder:"DURATION" help:"The longest that a call may take, queue wait included. Default: the tool's."`
	NoCache         bool   `help:"Neither read nor fill the cache."`
	Detach          bool   `xor:"wait" help:"Queue the calls, and exit without waiting for them."`
	WaitForApproval bool   `xor:"wait" help:"Wait for held calls too, instead of exiting with status 3."`
	Window          int    `default:"4096" help:"The most calls that are submitted and not yet printed."`
}

func (*callCommand) Help() string {
	return `Results are printed in call order. A file holds JSON Lines, a JSON array or a model's message, with calls as OpenAI, Anthropic or LangChain writes them.

Examples:

	orchestrator call calculator '{"expression": "15*8"}'
	orchestrator call --file calls.jsonl --id nightly --json`
}

func (c *callCommand) Validate() error {
	const maxWindow = 1 << 20
	switch {
	case (c.Tool == "") == (c.File == ""):
		return errors.New("give either a tool's name or --file")
	case c.Window < 1 || c.Window > maxWindow:
		return errors.New("--window must be from 1 to 1048576")
	case c.ID != "":
		return cmp.Or(protocol.CheckName("run id", c.ID), c.check())
	}
	return c.check()
}

func (c *callCommand) Run(ctx context.Context, p *cli.Process) error {
	input, err := c.read(ctx)
	if err != nil {
		return err
	}
	defer input.close()
	if input.count == 0 {
		p.Screen.Notef("There are no calls in %s.", input.name)
		return nil
	}
	s, err := c.open(ctx, p, input)
	if err != nil {
		return err
	}
	opts := pool.Options{
		Run: cmp.Or(c.ID, protocol.NewID()), Scope: c.Scope, Meta: c.Meta, Thread: c.Thread, Deadline: time.Duration(c.Deadline), NoCache: c.NoCache,
		Detach: c.Detach, WaitForApproval: c.WaitForApproval, Window: c.Window, Priority: protocol.Priority(c.Priority),
	}
	return (&batch{session: s, input: input, opts: opts, single: c.File == ""}).run(ctx)
}

func (c *callCommand) read(ctx context.Context) (*callInput, error) {
	if c.File != "" {
		return readCalls(ctx, c.File)
	}
	args, err := parseArgs(c.Args)
	return oneCall(protocol.ToolCall{Name: c.Tool, Args: args}), err
}

// parseArgs reads arguments as typed. Whether they suit the tool is for the pool to say.
func parseArgs(text string) (json.RawMessage, error) {
	text = strings.TrimSpace(text)
	if text == "" || text == "null" {
		return json.RawMessage("{}"), nil
	}
	var args json.RawMessage
	err := json.Unmarshal([]byte(text), &args)
	if err == nil && text[0] != '{' {
		err = errors.New("not an object")
	}
	if err != nil {
		return nil, cli.Usagef(`the arguments must be a JSON object in single quotes, such as '{"expression": "15*8"}': %w`, err)
	}
	return args, nil
}

func (c *callCommand) open(ctx context.Context, p *cli.Process, input *callInput) (*session, error) {
	if !p.Embedded() || c.Detach {
		return openWithSpecs(ctx, p)
	}
	file, err := p.LoadConfig()
	if err != nil {
		return nil, err
	}
	return openServing(ctx, p, onlyNeeded(file, input.tools))
}

// onlyNeeded keeps only the named tools, and the MCP servers that may have them, so that a quick call does
// not take on other commands' slow ones. If a name is not the file's it keeps all, so that the error can list them.
func onlyNeeded(file *config.Config, names map[string]bool) *config.Config {
	needed := *file
	// A call may wait for its key behind another tool's, which nobody else would run.
	keyed := slices.ContainsFunc(file.Tools, func(t *tools.Tool) bool { return names[t.Spec().Name] && t.Spec().Serial != "" })
	needed.Tools = slices.DeleteFunc(slices.Clone(file.Tools), func(t *tools.Tool) bool { return !names[t.Spec().Name] && (!keyed || t.Spec().Serial == "") })
	rest := slices.DeleteFunc(slices.Collect(maps.Keys(names)), func(name string) bool {
		return slices.ContainsFunc(needed.Tools, func(t *tools.Tool) bool { return t.Spec().Name == name })
	})
	needed.Servers = slices.DeleteFunc(slices.Clone(file.Servers), func(server mcptool.Server) bool {
		return !slices.ContainsFunc(rest, func(name string) bool { return strings.HasPrefix(name, server.Prefix) })
	})
	if len(rest) > 0 && len(needed.Servers) == 0 {
		return file
	}
	return &needed
}
