// Package cli is what the orchestrator and toolworker programs share: flags, logs, signals, exit
// statuses, the connection to the broker, and the worker that a config file describes.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/alecthomas/kong"
	"github.com/rs/zerolog"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/telemetry/metrics"
	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing/export"
)

// version is set by the linker.
var version string

// Version returns the program's version.
func Version() string {
	if build, ok := debug.ReadBuildInfo(); ok && version == "" {
		return build.Main.Version
	}
	return version
}

// Program describes a program to Main.
type Program struct {
	Name, Summary string
	// Grammar is a kong grammar that embeds Flags. The Run method of a command may take a
	// context.Context, which the first signal ends, and a *Process.
	Grammar interface{ shared() *Flags }
	// LogLevel holds unless --log-level is given.
	LogLevel zerolog.Level
}

// Process is what a running command works with.
type Process struct {
	Flags
	Screen *terminal.Screen
	Log    zerolog.Logger
	// Metrics is set by a command that serves them, before it makes a worker.
	Metrics *metrics.Registry
	// secondSignal is closed when the user wants running tools cut short.
	secondSignal <-chan struct{}
	cleanups     *[]func() // shared with copies of the Process
}

// Defer has cleanup called once the command has returned, in the order of deferred calls.
func (p *Process) Defer(cleanup func()) { *p.cleanups = append(*p.cleanups, cleanup) }

func (p *Process) cleanUp() {
	for _, cleanup := range slices.Backward(*p.cleanups) {
		cleanup()
	}
}

// Main runs the program on the process's arguments, and returns its exit status.
func Main(program Program) int {
	spaceOutCollections()
	ctx, secondSignal := watchSignals()
	p := &Process{Screen: terminal.New(os.Stdout, os.Stderr), secondSignal: secondSignal, cleanups: new([]func())}
	p.Screen.StopWith(ctx)
	err := p.run(ctx, program, os.Args[1:])
	status, message := exitFor(cmp.Or(err, p.Screen.Flush()))
	if message != "" {
		p.Screen.Notef("%s: %s", program.Name, p.WithHint(message))
	}
	return int(status)
}

func (p *Process) run(ctx context.Context, program Program, args []string) error {
	for i, arg := range args {
		if !utf8.ValidString(arg) { // the parser would change it silently
			return Usagef("argument %d is not UTF-8 text", i+1)
		}
	}
	parser := kong.Must(program.Grammar,
		kong.Name(program.Name), kong.Description(program.Summary), kong.Vars{"version": program.Name + " " + Version()},
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 110}),
		kong.BindFor(ctx), kong.Bind(p))
	// .env may set flags, so it is read first. Its error is reported after parsing, so that --help still works.
	envErr := config.LoadEnv()
	command, err := parser.Parse(args)
	if mistake, ok := errors.AsType[*kong.ParseError](err); ok {
		page := cmp.Or(mistake.Context.Selected(), parser.Model.Node)
		if len(page.Positional) > 0 && strings.HasPrefix(err.Error(), "unexpected argument") {
			err = fmt.Errorf("%w: put quotes around text that has spaces", err)
		}
		err = fmt.Errorf("%w\nRun `%s --help` for the usage and an example.", err, page.FullPath()) //nolint:staticcheck // it is a sentence for a person
	}
	if err := cmp.Or(envErr, err); err != nil {
		return Usage(err)
	}
	p.Flags = *program.Grammar.shared()
	if p.Parent != 0 {
		go stopWithParent(p.Parent)
	}
	log, err := newLog(p.Screen, p.LogLevel, program.LogLevel)
	if err != nil {
		return err
	}
	p.Log = log.Hook(zerolog.HookFunc(p.logHint))
	stopTracing, err := export.Start(ctx, program.Name, Version(), p.Log)
	if err != nil {
		return Usage(err)
	}
	defer stopTracing()
	defer p.cleanUp()
	err = command.Run()
	if err != nil && ctx.Err() != nil && errors.Is(err, context.Canceled) {
		return context.Cause(ctx)
	}
	return err
}
