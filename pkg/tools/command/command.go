// Package command makes a tool of a program, so that a tool can be written in any language.
//
// The program runs without a shell. It gets a call's arguments as one line of JSON on stdin, and
// through placeholders. Its stdout is the result. Exit status 75 means "nothing happened, try
// again"; any other failure is reported with the end of stderr. A program that is killed was cut
// short, so the outcome of its side effect is unknown.
package command

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/internal/toolkit/subprocess"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Program says what to run. The words after the first, and the values of Env, may hold the
// placeholders {{argument}}, {{call.run}}, {{call.callback}}, {{call.thread}}, {{call.scope}} and {{call.meta.KEY}}.
type Program struct {
	// Command is the program and its words. A word whose argument is absent is left out.
	// A value cannot make a word start with a dash, except after the word "--".
	Command []string
	// Env adds to a minimal environment. The worker's other variables are not passed on.
	Env map[string]string
	// Dir is the working folder, where a relative program path starts. It defaults to the worker's.
	Dir string
	// MaxOutputBytes bounds stdout. It defaults to protocol.DefaultMaxBodyBytes.
	MaxOutputBytes int
	// ScopeSecrets makes {{secret.NAME}} a secret of the call's scope, as from [tools.Secret]. Otherwise it names an argument.
	ScopeSecrets bool
}

// New returns a tool that runs program for each call. If spec has no Parameters, the arguments
// that placeholders name are required. The program need not exist until a call runs.
// The effect that spec and options give decides what too much output means, so do not change it afterwards.
// A mistake in its definition shows in [tools.Tool.Err].
func New(spec protocol.ToolSpec, program Program, opts ...tools.Option) *tools.Tool {
	r, err := newRunner(program)
	if err != nil {
		return tools.Invalid(spec.Name, err)
	}
	templates := slices.Concat(r.words, slices.Collect(maps.Values(r.env)))
	spec.CachePerRun = spec.CachePerRun || placeholder.NameRun(templates...)
	spec.Parameters, err = placeholder.Parameters(spec.Parameters, templates...)
	if err != nil {
		return tools.Invalid(spec.Name, err)
	}
	tool := tools.Raw(spec, r.invoke, opts...)
	if err := placeholder.CheckCallback(tool.Spec().Callback, templates...); err != nil {
		return tools.Invalid(spec.Name, err)
	}
	r.repeatable = tool.Spec().Effect.Repeatable()
	return tool
}

type runner struct {
	words      commandLine
	env        environment
	dir        string
	maxOutput  int
	repeatable bool
}

func newRunner(program Program) (*runner, error) {
	if program.MaxOutputBytes < 0 {
		return nil, errors.New("the limit on a command's output cannot be negative")
	}
	parser := placeholder.Parser{Secrets: program.ScopeSecrets}
	words, err := parseCommandLine(parser, program.Command)
	if err != nil {
		return nil, err
	}
	env, err := parseEnvironment(parser, program.Env)
	if err != nil {
		return nil, err
	}
	return &runner{words: words, env: env, dir: program.Dir, maxOutput: cmp.Or(program.MaxOutputBytes, protocol.DefaultMaxBodyBytes)}, nil
}

func (r *runner) invoke(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	cmd, err := r.prepare(ctx, args)
	if err != nil {
		return protocol.Result{}, notRun(err)
	}
	stdout := &capped{all: room.NewBuffer(ctx), limit: r.maxOutput, overflow: func() { stop(tooMuchOutput(r.maxOutput, r.repeatable)) }}
	defer stdout.all.Close()
	stderr := new(tail)
	cmd.Stdout, cmd.Stderr = stdout, stderr

	stopFollowing := followReports(ctx, cmd)
	err = subprocess.Run(cmd)
	stopFollowing()
	switch {
	case cmd.Process == nil:
		return protocol.Result{}, notRun(startFailure(cmd, err))
	case stdout.overflowed:
		return protocol.Result{}, context.Cause(ctx)
	case err == nil:
		return result(stdout.all)
	}
	known := secrets.From(ctx).Known()
	return protocol.Result{}, failure(ctx, err, cmp.Or(stderr.quote(known), stdout.end.quote(known)))
}

func (r *runner) prepare(ctx context.Context, args json.RawMessage) (*exec.Cmd, error) {
	var stdin bytes.Buffer
	if err := json.Compact(&stdin, protocol.ArgsFromText(string(args))); err != nil {
		return nil, fmt.Errorf("writing the arguments: %w", err)
	}
	stdin.WriteByte('\n')
	try := tools.CallFrom(ctx)
	values, err := placeholder.NewValues(args, try.Call)
	if err != nil {
		return nil, err
	}
	token := tools.CallbackToken(ctx)
	values = values.WithCallback(token).WithSecrets(func(name string) (string, error) {
		value, err := tools.Secret(ctx, name)
		return value, tools.NoEffect(err)
	})
	words, err := r.words.expand(values)
	if err != nil {
		return nil, err
	}
	env, err := r.env.expand(values)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(ctx, words[0], words[1:]...)
	cmd.Dir, cmd.Stdin = r.dir, &stdin
	cmd.Env = slices.Concat(subprocess.Environment(), env, callVariables(try.Call, try.Attempt))
	if token != "" {
		cmd.Env = append(cmd.Env, "TOOLPOOL_CALLBACK="+token)
	}
	if try.Checkpoint != nil {
		cmd.Env = append(cmd.Env, "TOOLPOOL_CHECKPOINT="+string(try.Checkpoint))
	}
	for name, value := range tracing.Context(ctx) {
		cmd.Env = append(cmd.Env, strings.ToUpper(name)+"="+value)
	}
	return cmd, nil
}
