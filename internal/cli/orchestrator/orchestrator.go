// Package orchestrator is the orchestrator program. Each command has a file, and a field in commands.
package orchestrator

import (
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/cli"
)

// Main runs the program, and returns its exit status.
func Main() int {
	return cli.Main(cli.Program{
		Name: "orchestrator", Summary: "Run agents and tool calls on a pool of workers.", Grammar: &commands{}, LogLevel: zerolog.WarnLevel,
	})
}

type commands struct {
	Init   initCommand   `cmd:"" group:"Work:" help:"Write a starter toolpool.yaml."`
	Run    runCommand    `cmd:"" group:"Work:" help:"Run an agent on a prompt."`
	Resume resumeCommand `cmd:"" group:"Work:" help:"Go on with a run that was paused, interrupted or failed."`
	Fork   forkCommand   `cmd:"" group:"Work:" help:"Make a run anew from one of its turns, without repeating its side effects."`
	Call   callCommand   `cmd:"" group:"Work:" help:"Run one call, or a file of them, with no model."`
	Replay replayCommand `cmd:"" group:"Work:" help:"Run recorded calls again, and compare the answers."`
	Serve  serveCommand  `cmd:"" group:"Work:" help:"Serve the pool over HTTP and MCP."`

	Tools    toolsCommand    `cmd:"" group:"Look:" help:"List the tools and their queues, or pause, resume or remove one."`
	Workers  workersCommand  `cmd:"" group:"Look:" help:"List the live workers."`
	Sessions sessionsCommand `cmd:"" group:"Look:" help:"List the live sessions, or end one."`
	Runs     runsCommand     `cmd:"" group:"Look:" help:"List the agent's runs."`
	Calls    callsCommand    `cmd:"" group:"Look:" help:"List, export or follow the history of calls."`
	Show     showCommand     `cmd:"" group:"Look:" help:"Show a run's transcript and timeline, or one call's whole life."`

	Approve  approveCommand  `cmd:"" group:"Steer:" help:"Let a held call run."`
	Reject   rejectCommand   `cmd:"" group:"Steer:" help:"Deny a held call."`
	Complete completeCommand `cmd:"" group:"Steer:" help:"Give a parked call its result."`
	Resolve  resolveCommand  `cmd:"" group:"Steer:" help:"Record whether a call with an unknown outcome took effect."`
	Cancel   cancelCommand   `cmd:"" group:"Steer:" help:"Stop a run, a batch or one call."`
	Delete   deleteCommand   `cmd:"" group:"Steer:" help:"Remove a finished run or batch, with its calls."`
	Tokens   tokensCommand   `cmd:"" group:"Steer:" help:"List the tokens of the server's clients, or create or revoke one."`
	Erase    eraseCommand    `cmd:"" group:"Steer:" help:"Remove all that a scope has stored, and overwrite it."`
	Pool     poolCommand     `cmd:"" group:"Steer:" help:"Show or change the pool's settings."`

	cli.Flags
}

func (*commands) Help() string {
	return `Examples:

	orchestrator call calculator '{"expression": "15*8"}'
	orchestrator run "What is 15*8?"`
}
