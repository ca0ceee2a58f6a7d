package orchestrator_test

import (
	"io"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/creack/pty"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
)

// onTerminal starts p with a terminal as its stdout and stderr, which both end up in p.stdout.
func (p *process) onTerminal() *process {
	p.t.Helper()
	screen, tty, err := pty.Open()
	if err != nil {
		p.t.Skipf("no terminal can be made: %v", err)
	}
	p.copying.Go(func() {
		defer screen.Close()
		_, _ = io.Copy(&p.stdout, screen) // it ends with an error once the terminal has no writer
	})
	p.cmd.Stdout, p.cmd.Stderr = tty, tty
	defer tty.Close()
	return p.start()
}

func TestCallShowsProgressAndKeepsTextHarmless(t *testing.T) {
	t.Parallel()
	f := newFolder(t, ledgerTools+`  shout: {description: Shout., command: [printf, 'a\033]0;title\007b']}`)
	f.write("calls.jsonl", `{"name": "shout"} {"name": "gate", "args": {"name": "a"}}`)
	call := f.command("orchestrator", "call", "--file", "calls.jsonl").onTerminal().prints("… gate", "running on", "1 of 2 done")
	f.write("a", "")
	if shown := call.exits(0).prints(`a\u001b]0;title\u0007b`, "passed a").stdout.String(); strings.Contains(shown, "\x1b]") {
		t.Errorf("a tool's escape sequence reached the terminal: %q", shown)
	}
	f.run(0, "call", "shout").prints("a\x1b]0;title\ab") // a pipe gets the very bytes
}

func TestRunStreamsToATerminal(t *testing.T) {
	t.Parallel()
	server := modeltest.Start(t, modeltest.Anthropic, modeltest.Reply{Text: "Unfinished", Fault: modeltest.Stalls}, modeltest.Say("The answer."))
	f := newFolder(t, ledgerTools)
	run := f.command("orchestrator", "run", "Go.", "--id", "r", "--model", server.Model, "--base-url", server.URL).onTerminal()
	run.prints("Unfinished").signal(os.Interrupt).exits(130)
	shown := f.command("orchestrator", "resume", "r").onTerminal().exits(0).stdout.String()
	if strings.Count(shown, "The answer.\r\n") != 1 {
		t.Errorf("want the answer once, on its own line: %q", shown)
	}
}

func TestWorkerLogIsReadableOnATerminal(t *testing.T) {
	t.Parallel()
	newFolder(t, ledgerTools, "NO_COLOR=1").command("toolworker").onTerminal().prints("INF serving pool=default")
}

func TestEveryHelpPageHasAnExample(t *testing.T) {
	t.Parallel()
	f := newFolder(t, "a broken config")
	example, command := regexp.MustCompile(`(?m)^    .*(orchestrator|toolworker)\b`), regexp.MustCompile(`(?m)^  ([a-z][a-z ]*?)  `)
	pages := [][]string{{"toolworker"}, {"orchestrator"}}
	for i := 0; i < len(pages); i++ {
		page := pages[i]
		help := f.command(page[0], append(page[1:], "--help")...).start().exits(0).stdout.String()
		if !example.MatchString(help) {
			t.Errorf("%v has no example", page)
		}
		for _, child := range command.FindAllStringSubmatch(help, -1) {
			pages = append(pages, append(page[:1:1], strings.Fields(child[1])...))
		}
	}
	if len(pages) < 16 {
		t.Errorf("found only these pages: %v", pages)
	}
}
