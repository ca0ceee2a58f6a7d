package agent_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// newDumpRig also serves "dump", which returns text.
func newDumpRig(t *testing.T, text string) (r *rig) {
	r = newRig(t, tools.New("dump", "Dump the log.", func(context.Context, struct{}) (string, error) {
		r.ran.add("dump")
		return text, nil
	}))
	return r
}

var dumps = modeltest.Calls(modeltest.Call{ID: "log", Name: "dump"})

func reads(args string, a ...any) modeltest.Call {
	return modeltest.Call{Name: "read_result", Args: fmt.Sprintf(args, a...)}
}

func TestFollowingTheNoticesReadsAResultWhole(t *testing.T) {
	whole := strings.Repeat("añb€c😀 ", 200)
	notice := regexp.MustCompile(`\n\[.*(?:id "log" and offset (\d+), or with find|next offset is (\d+)|the end)\]$`)
	modeltest.Each(t, func(t *testing.T, provider modeltest.Provider) {
		r := newDumpRig(t, whole)
		var seen journal
		m, _ := r.fake(provider, dumps, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
			shown := req.Results()[0]
			found := notice.FindStringSubmatch(shown)
			if found == nil || len(shown) > 500 {
				return modeltest.Say("cannot go on from " + shown)
			}
			seen.add("<" + strings.TrimSuffix(shown, found[0]) + ">")
			if offset := found[1] + found[2]; offset != "" {
				return modeltest.Calls(reads(`{"id":"log","offset":%s}`, offset))
			}
			return modeltest.Say("read")
		}))
		result := r.run(r.configured(agent.Config{Model: m, MaxResultBytes: 500, Middleware: []agent.Middleware{agent.ReadResults()}}))
		equal(t, result.Answer, "read")
		equal(t, strings.ReplaceAll(strings.Join(seen.all(), ""), "><", ""), "<"+whole+">")
		equal(t, r.ran.all(), []string{"dump"})
	})
}

func TestReadingFiveMegabytesInALaterRun(t *testing.T) {
	filler := strings.Repeat("all is well é\n", 175_000)
	whole := filler + "Fatal (disk.*) full\n" + filler
	r := newDumpRig(t, whole)
	page := reads(`{"id":"log","offset":%d}`, len(filler))
	m, server := r.fake(modeltest.OpenAI, dumps, modeltest.Say("dumped"),
		modeltest.Calls(reads(`{"id":"log","find":"fatal (DISK.*)"}`), reads(`{"id":"log","find":"well"}`), page, page, page, page), modeltest.Say("read"))
	a := r.agent(m, agent.ReadResults())
	for range 2 {
		r.sound(a.Run(t.Context(), "go", agent.Options{Thread: "chat"}))
	}
	got := server.Requests()[3].Results()
	contains(t, got[0], fmt.Sprintf("[offset %d] ", len(filler)))
	contains(t, got[0], "é\nFatal (disk.*) full\nall is")
	equal(t, strings.Count(got[1], "[offset "), 20)
	contains(t, got[1], "find again with offset 307]")
	for _, text := range got[2:] {
		equal(t, []bool{strings.HasPrefix(text, "Fatal"), strings.Contains(text, "the next offset is"), len(text) > 40<<10}, []bool{true, true, true})
	}
	if all := strings.Join(got, ""); strings.Contains(all, "[cut") || len(all) > 256<<10 {
		t.Fatalf("the pages take %d bytes, or were cut again", len(all))
	}
	equal(t, r.ran.all(), []string{"dump"})
}

func TestAClearedResultIsReadAsTheWrappersLeftIt(t *testing.T) {
	r := newDumpRig(t, "the password is hunter2")
	redact := wrapTool(func(ctx context.Context, req agent.ToolRequest, next agent.ToolHandler) (protocol.Result, error) {
		result, err := next(ctx, req)
		if req.Call.Name == "dump" {
			result.Content = strings.ReplaceAll(result.Content, "hunter2", "***")
		}
		return result, err
	})
	m, server := r.fake(modeltest.Anthropic, dumps, modeltest.Calls(modeltest.Call{Name: "ship", Args: `{"n":1}`}),
		modeltest.Calls(reads(`{"id":"log"}`), reads(`{"id":"log","find":"hunter"}`)), quoting)
	result := r.run(r.agent(m, agent.ClearToolResults(agent.Clearing{AfterTokens: 1, Keep: 1}), agent.ReadResults(), redact,
		agent.AllowTools([]string{"dump", "ship"}, nil)))
	contains(t, server.Requests()[2].Messages[2].Text, `call read_result with id "log"`)
	contains(t, result.Answer, "the password is ***\n[bytes 0 to 19: this is the end]\n[no match")
}

func TestBadReadsSayWhatToTry(t *testing.T) {
	r := newDumpRig(t, "private words")
	m, _ := r.fake(modeltest.OpenAI, dumps,
		modeltest.Calls(reads(`{"id":"dump"}`), reads(`{"id":"log","offset":13}`), reads(`{"id":"log","offset":-1}`)), quoting,
		modeltest.Calls(reads(`{"id":"log"}`), reads(`{"id":"r.0.0"}`)), quoting)
	a := r.agent(m, agent.ReadResults())
	result := r.run(a)
	equal(t, kinds(result), []protocol.Kind{"ok", protocol.KindInvalidArgs, protocol.KindInvalidArgs, protocol.KindInvalidArgs})
	contains(t, result.Answer, "\nlog: dump {}")
	contains(t, result.Answer, "the result has 13 bytes")

	other := r.sound(a.Run(t.Context(), "go", agent.Options{}))
	equal(t, strings.Count(other.Answer, "no result in this conversation"), 2)
}

func TestNoticesNameReadResultOnlyWhereItIsOffered(t *testing.T) {
	r := newDumpRig(t, strings.Repeat("x", 1000))
	m, server := r.fake(modeltest.OpenAI, dumps, modeltest.Calls(modeltest.Call{Name: "dump"}), quoting)
	r.run(r.configured(agent.Config{Model: m, MaxResultBytes: 500, Middleware: []agent.Middleware{agent.ClearToolResults(agent.Clearing{AfterTokens: 1, Keep: 1})}}))
	body := string(server.Requests()[2].Body)
	equal(t, []bool{strings.Contains(body, "[cut"), strings.Contains(body, "cleared"), strings.Contains(body, "read_result")}, []bool{true, true, false})
}

func TestFindsAndResultsOutlastASummary(t *testing.T) {
	r := newDumpRig(t, strings.Repeat("x", 100_000)+"needle")
	var next []modeltest.Reply
	m, server := r.fake(modeltest.OpenAI, modeltest.Func(func(req modeltest.Request) modeltest.Reply {
		if asksForSummary(req.System) || len(next) == 0 {
			return modeltest.Say("fine")
		}
		reply := next[0]
		next = next[1:]
		return reply
	}))
	a := r.configured(agent.Config{Model: m, MaxResultBytes: 400, Middleware: []agent.Middleware{
		agent.Summarize(agent.Summarizing{AfterTokens: 500, Keep: 2}), agent.ReadResults(), agent.ToolSearch(agent.Searching{Above: 1}),
	}})
	chat := func(prompt string, replies ...modeltest.Reply) []protocol.Message {
		next = replies
		result, err := a.Run(t.Context(), prompt, agent.Options{Thread: "chat"})
		r.check(err)
		return result.Messages
	}
	chat("go", modeltest.Calls(searchFor("dump")), dumps)
	for range 8 {
		chat(padded("more"))
	}
	last := server.Requests()[len(server.Requests())-1]
	equal(t, []any{namesIn(last), strings.Contains(string(last.Body), "xxxx")}, []any{[]string{"dump", "find_tools", "read_result"}, false})

	messages := chat("read", modeltest.Calls(reads(`{"id":"dump"}`), reads(`{"id":"log","find":"needle"}`)))
	contains(t, messages[len(messages)-3].Content, "\nlog: dump {}")
	contains(t, messages[len(messages)-2].Content, "[offset 100000]")
}

func TestAResultIsReadAfterThePoolTrimsItsCall(t *testing.T) {
	t.Parallel()
	c := newCrowded(t)
	chat := func(run string, made protocol.ToolCall) string {
		m := script.New(script.Turn{Calls: []protocol.ToolCall{made}}, script.Turn{Say: "{{results}}"})
		result, err := agentOn(c.Fleet, agent.Config{Model: m, Middleware: []agent.Middleware{agent.ReadResults()}}).Run(c.Ctx, "Go.", agent.Options{Run: run, Thread: "chat"})
		c.Must(err)
		return result.Answer
	}
	chat("r", call("ship", 7))
	c.crowdOut("r.0.0")
	first, err := agent.Read(c.Ctx, c.Pool, "r")
	c.Must(err)
	args := fmt.Appendf(nil, `{"id":%q}`, first.Messages[1].Calls[0].ID)
	contains(t, chat("s", protocol.ToolCall{Name: "read_result", Args: args}), "{\"n\":7}\n[bytes 0 to 7")
}

func TestAResultThatBypassedTheWrappersIsNotRead(t *testing.T) {
	r := newDumpRig(t, strings.Repeat("x", 100_000)+"hunter2")
	m, _ := r.fake(modeltest.OpenAI, modeltest.Calls(dumps.Calls[0], modeltest.Call{Name: "refund", Args: `{"n":1}`}),
		modeltest.Calls(reads(`{"id":"log","offset":100000}`)), quoting)
	a := r.agent(m, agent.ReadResults())
	r.sound(a.Run(t.Context(), "go", agent.Options{Run: "r", Thread: "chat"}))
	_, err := r.pool.CancelRun(t.Context(), "r")
	r.check(err)
	result, err := a.Run(t.Context(), "go on", agent.Options{Thread: "chat"})
	r.check(err)
	contains(t, result.Answer, "cannot be read")
}

func TestALateResultIsReadAndLeavesRoomForAPage(t *testing.T) {
	r := newRig(t, tools.New("dump", "Dump the log.", func(context.Context, struct{}) (string, error) {
		return strings.Repeat("x", 2000) + "needle", nil
	}, tools.Approval()))
	m, server := r.fake(modeltest.OpenAI,
		modeltest.Calls(dumps.Calls[0], modeltest.Call{ID: "out", Name: "refund", Args: `{"n":1}`}),
		modeltest.Calls(modeltest.Call{Name: "wait_for_calls", Args: `{"ids":["log"]}`}),
		modeltest.Calls(reads(`{"id":"log","offset":1000}`)), modeltest.Func(func(modeltest.Request) modeltest.Reply { return modeltest.Say("read") }))
	a := r.configured(agent.Config{Model: m, MaxTurnBytes: 1000, BackgroundAfter: time.Minute, Middleware: []agent.Middleware{agent.ReadResults()}})
	_, err := a.Run(t.Context(), "go", agent.Options{Run: "r"})
	r.check(err)
	r.check(r.pool.Approve(t.Context(), "r.0.0", pool.Approval{}))
	_, err = a.Resume(t.Context(), "r", agent.Options{})
	r.check(err)
	told := server.Requests()[2].Messages
	contains(t, told[len(told)-1].Text, `call read_result with id "log"`)
	page := server.Requests()[3].Results()[0]
	contains(t, page, "of 2006: the next offset is")
	equal(t, len(page), 500) // the other half is for the refund, which is still out
}
