package agent_test

import (
	"context"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/toolpool-dev/toolpool/internal/testing/modeltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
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
