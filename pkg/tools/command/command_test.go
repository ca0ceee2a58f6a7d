//go:build unix

package command_test

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/command"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newTool declares no properties, so that every argument is optional.
func newTool(t *testing.T, program command.Program, options ...tools.Option) *tools.Tool {
	t.Helper()
	spec := protocol.ToolSpec{Name: "t", Description: "A test.", Parameters: []byte(`{"type":"object"}`)}
	tool := command.New(spec, program, options...)
	if err := tool.Err(); err != nil {
		t.Fatal(err)
	}
	return tool
}

func words(words ...string) command.Program { return command.Program{Command: words} }

func shell(script string) command.Program { return words("sh", "-c", script) }

func TestResults(t *testing.T) {
	show := func(w ...string) command.Program { return words(append([]string{"printf", "<%s>"}, w...)...) }
	long := strings.Repeat("x", 2<<20)
	for name, c := range map[string]struct {
		program    command.Program
		args, want string
	}{
		"no shell":         {show("{{a}}"), `{"a": "x y; $(echo z) * {{a}}"}`, "<x y; $(echo z) * {{a}}>"},
		"absent argument":  {show("--n={{n}}", "{{a}}", "end"), `{"a": ""}`, "<><end>"},
		"dash after --":    {show("--", "{{a}}"), `{"a": "-x"}`, "<--><-x>"},
		"dash inside":      {show("--n={{n}}"), `{"n": -1}`, "<--n=-1>"},
		"stdin is a line":  {shell("cat; echo end"), "{\n\"n\": 9007199254740995\n}", "{\"n\":9007199254740995}\nend"},
		"no arguments":     {words("cat"), "", "{}"},
		"stdin unread":     {words("echo", "ok"), `{"a": "` + long + `"}`, "ok"},
		"2 MB on one line": {words("cat"), `{"a":"` + long + `"}`, `{"a":"` + long + `"}`},
		"silence":          {words("true"), "", "(no output)"},
		"stderr is apart":  {shell(`echo noise >&2; printf ' a\n\n'`), "", " a\n"},
		"not UTF-8":        {shell(`printf 'a\377'`), "", "a\uFFFD"},
		"at the limit":     {command.Program{Command: []string{"printf", "abc"}, MaxOutputBytes: 3}, "", "abc"},
	} {
		if got, err := newTool(t, c.program).Invoke(t.Context(), c.args); err != nil || got.Content != c.want {
			t.Errorf("%s: got %.80q, %v; want %.80q", name, got.Content, err, c.want)
		}
	}
}

func TestFailures(t *testing.T) {
	for name, c := range map[string]struct {
		program  command.Program
		args     string
		kind     protocol.Kind
		noEffect bool
		want     string
	}{
		"try again":        {shell("echo busy >&2; exit 75"), "", protocol.KindUnavailable, true, "exit status 75: busy"},
		"stderr":           {shell("echo out; echo why >&2; exit 1"), "", protocol.KindFailed, false, "exit status 1: why"},
		"only stdout":      {shell("echo out; exit 1"), "", protocol.KindFailed, false, "exit status 1: out"},
		"silence":          {shell("exit 3"), "", protocol.KindFailed, false, "exit status 3"},
		"signal":           {shell("kill -KILL $$"), "", protocol.KindUnavailable, false, "signal: killed"},
		"child's signal":   {shell("sh -c 'kill -KILL $$'; exit $?"), "", protocol.KindUnavailable, false, "exit status 137"},
		"timeout's status": {shell("exit 124"), "", protocol.KindTimeout, false, "exit status 124"},
		"not a signal":     {shell("exit 128"), "", protocol.KindFailed, false, "exit status 128"},
		"endless":          {words("yes"), "", protocol.KindOutcomeUnknown, false, "limit of 16777216 bytes"},
		"not on PATH":      {words("no-such-program"), "", protocol.KindFailed, true, "PATH"},
		"no such file":     {words("./no-such-program"), "", protocol.KindFailed, true, "no such file"},
		"dash":             {words("echo", "{{a}}"), `{"a": "-n"}`, protocol.KindInvalidArgs, true, "a: cannot start with a dash"},
		"forged --":        {words("echo", "-{{a}}", "{{b}}"), `{"a": "-", "b": -1}`, protocol.KindInvalidArgs, true, "b: cannot start"},
		"dash exposed":     {words("echo", "{{a}}-n"), `{"a": ""}`, protocol.KindInvalidArgs, true, "dash"},
		"NUL":              {words("echo", "{{a}}"), `{"a": "\u0000"}`, protocol.KindInvalidArgs, true, "NUL"},
		"too long":         {words("echo", "{{a}}"), `{"a": "` + strings.Repeat("x", 8<<20) + `"}`, protocol.KindInvalidArgs, true, "too long"},
		"missing scope":    {words("echo", "{{call.scope}}"), "", protocol.KindFailed, true, "{{call.scope}}"},
	} {
		_, err := newTool(t, c.program).Invoke(t.Context(), c.args)
		if err == nil {
			t.Fatalf("%s: succeeded", name)
		}
		if e := protocol.Classify(err); e.Kind != c.kind || e.NoEffect != c.noEffect || !strings.Contains(e.Message, c.want) {
			t.Errorf("%s: got %s, no effect %v, %q", name, e.Kind, e.NoEffect, e.Message)
		}
	}
}

func TestTooMuchOutputOfARepeatableToolIsBadOutput(t *testing.T) {
	_, err := newTool(t, command.Program{Command: []string{"yes"}, MaxOutputBytes: 3}, tools.ReadOnly()).Invoke(t.Context(), "")
	if err == nil || protocol.Classify(err).Kind != protocol.KindBadOutput {
		t.Errorf("got %v", err)
	}
}

func TestErrorQuotesOnlyTheEndOfStderr(t *testing.T) {
	_, err := newTool(t, shell("yes é | head -n 100000 >&2; echo last >&2; exit 1")).Invoke(t.Context(), "")
	if err == nil || len(err.Error()) > 2100 || !utf8.ValidString(err.Error()) ||
		!strings.HasPrefix(err.Error(), "exit status 1: ...") || !strings.HasSuffix(err.Error(), "last") {
		t.Errorf("got %v", err)
	}
}

func TestEndedContextStartsNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := newTool(t, words("true")).Invoke(ctx, "")
	if err == nil || protocol.Classify(err).Kind != protocol.KindCancelled || !protocol.Classify(err).NoEffect {
		t.Errorf("got %v", err)
	}
}

func TestEnvironment(t *testing.T) {
	t.Setenv("NATS_URL", "secret")
	t.Setenv("TOOLPOOL_TOKEN", "secret")
	program := words("env")
	program.Env = map[string]string{"HOME": "own", "A": "{{a}}/{{call.meta.user-id}}", "B": "secret{{absent}}", "TOOLPOOL_SCOPE": "secret"}
	call := protocol.Call{Key: "r.0.1", Nonce: "n", Scope: "acme", Meta: map[string]string{"user-id": "7"}}
	got, err := newTool(t, program).Invoke(tools.WithCall(t.Context(), tools.Call{Call: call, Attempt: 2}), `{"a": "-x"}`)
	if err != nil || strings.Contains(got.Content, "secret") {
		t.Fatalf("got %q, %v", got.Content, err)
	}
	for _, want := range []string{
		"PATH=" + os.Getenv("PATH"), "HOME=own", "A=-x/7",
		"TOOLPOOL_IDEMPOTENCY_KEY=r.0.1.n", "TOOLPOOL_ATTEMPT=2", "TOOLPOOL_SCOPE=acme", "TOOLPOOL_META_USER_ID=7",
	} {
		if !slices.Contains(strings.Split(got.Content, "\n"), want) {
			t.Errorf("no %s in %q", want, got.Content)
		}
	}
}

func TestRelativeProgramStartsAtDir(t *testing.T) {
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "tool"), []byte("#!/bin/sh\necho \"[\\\"$(ls)\\\"]\"\n"), 0o700); err != nil {
		t.Fatal(err)
	}
	tool := newTool(t, command.Program{Command: []string{"./tool"}, Dir: dir}, tools.Output(`{"type":"array"}`))
	if got, err := tool.Invoke(t.Context(), ""); err != nil || string(got.Value) != `["tool"]` {
		t.Errorf("got %s, %v", got.Value, err)
	}
}

func TestNewRefuses(t *testing.T) {
	for want, program := range map[string]command.Program{
		"needs a program": {},
		"any program":     words("./{{name}}"),
		"is not known":    words("echo", "{{call.user}}"),
		"variable":        {Command: []string{"env"}, Env: map[string]string{"A=B": ""}},
		"negative":        {Command: []string{"env"}, MaxOutputBytes: -1},
	} {
		err := command.New(protocol.ToolSpec{Name: "t", Description: "A test."}, program).With(tools.ReadOnly()).Err()
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
