package format_test

import (
	"archive/zip"
	"context"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/janitor"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/worker"
)

var archive = flag.String("archive", "", "add a data folder of this version to testdata, under this `name`")

// streamsFolder is the part of a data folder that holds no token, address or lock.
const streamsFolder = "jetstream"

// storeAnew writes the streams to a folder with a new broker, since a broker's files have checksums
// and so cannot be cleared of this machine's name.
func storeAnew(t *testing.T, folder string, streams []stream) {
	dir := t.TempDir()
	b, err := embedded.Open(t.Context(), embedded.Config{Dir: dir})
	must(t, err)
	defer b.Close()
	js, err := jetstream.New(b.Conn())
	must(t, err)
	for _, s := range streams {
		created, err := js.CreateStream(t.Context(), s.config)
		must(t, err)
		for _, consumer := range s.consumers {
			_, err := created.CreateConsumer(t.Context(), consumer)
			must(t, err)
		}
		if s.config.MaxAge > 0 { // these would expire
			continue
		}
		for _, m := range s.messages {
			// Messages name each other by sequence, so the gaps between them must stay.
			for seq := uint64(0); seq < m.seq; {
				ack, err := js.Publish(t.Context(), m.subject, []byte(m.body))
				must(t, err)
				if seq = ack.Sequence; seq < m.seq {
					must(t, created.DeleteMsg(t.Context(), seq))
				}
			}
		}
	}
	must(t, b.Close())
	must(t, os.CopyFS(folder, os.DirFS(filepath.Join(dir, streamsFolder))))
}

// writeArchive never replaces an archive.
func writeArchive(t *testing.T, path, folders string) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	must(t, err)
	zipped := zip.NewWriter(file)
	must(t, zipped.AddFS(os.DirFS(folders)))
	must(t, zipped.Close())
	must(t, file.Close())
}

func openArchive(t *testing.T, path, folder string) *embedded.Broker {
	t.Helper()
	zipped, err := zip.OpenReader(path)
	must(t, err)
	defer zipped.Close()
	dir := t.TempDir()
	streams, err := fs.Sub(zipped, folder)
	must(t, err)
	must(t, os.CopyFS(filepath.Join(dir, streamsFolder), streams))
	for _, s := range scenarios[1:] { // the broker would take these for accounts
		must(t, os.RemoveAll(filepath.Join(dir, streamsFolder, s.folder)))
	}
	b, err := embedded.Open(t.Context(), embedded.Config{Dir: dir})
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func TestOpensArchivedPools(t *testing.T) {
	paths, _ := filepath.Glob("testdata/pool-*.zip")
	if len(paths) == 0 {
		t.Fatal("testdata has no archived pool")
	}
	for _, path := range paths {
		held := scenarios
		if filepath.Base(path) == "pool-v1.zip" {
			held = scenarios[:1]
		}
		t.Run(filepath.Base(path), func(t *testing.T) { checkArchive(t, path, held) })
	}
}

func checkArchive(t *testing.T, path string, held []scenario) {
	ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
	defer cancel()
	for _, s := range held {
		b := openArchive(t, path, s.folder)
		p, err := pool.Open(ctx, b.Conn(), pool.Config{})
		must(t, err)
		t.Cleanup(p.Close)
		must(t, janitor.Pass(ctx, dispatch.Of(p).Store(), 0))
		s.check(ctx, t, p, b.Conn())
	}
}

func checkBasics(ctx context.Context, t *testing.T, p *pool.Pool, conn *nats.Conn) {
	checkHistory(ctx, t, p)
	pooltest.Start(t, conn, worker.Config{Tools: []*tools.Tool{refund()}})
	checkResume(ctx, t, p)
}

func checkHistory(ctx context.Context, t *testing.T, p *pool.Pool) {
	info, err := p.Info(ctx)
	must(t, err)
	same(t, "the retention", info.Settings.Retention, century)

	var history []string
	lives := map[string]pool.Life{}
	for record, err := range p.History(ctx, pool.Filter{}) {
		must(t, err)
		life, err := p.Life(ctx, record.Key)
		must(t, err)
		name, outcome := record.Key.Run(), string(record.Status)+" "+string(record.State)
		if record.ReplayOf != "" {
			name = "replay of " + record.ReplayOf.Run()
		}
		if record.Error != nil {
			outcome = string(record.Error.Kind)
		}
		line := fmt.Sprintf("%s: %s %s:", name, record.Name, strings.TrimSpace(outcome))
		for _, event := range life.Events {
			line += " " + string(event.Type)
		}
		history, lives[name] = append(history, line), life
	}
	checkpoint, resolved := " checkpoint", " resolved"
	if dispatch.Of(p).Store().Known().Format == 1 {
		checkpoint, resolved = "", ""
	}
	same(t, "the history", history, []string{
		"fresh: lookup ok: started finished",
		"cached: lookup ok: finished",
		"replay of fresh: lookup ok: started finished",
		"retried: flaky ok: started" + checkpoint + " failed started finished",
		"refused: missing unknown_tool: finished",
		"large: echo ok: started finished",
		"approved: refund ok: approved started finished",
		"rejected: refund denied: finished",
		"late: slow outcome_unknown: started finished late" + resolved,
		"answered: echo ok: started finished",
		"paused: refund pending held:",
	})
	c := lives["fresh"]
	same(t, "a call and its result",
		[]string{string(c.Args), c.Scope, c.Meta["user"], c.Content, string(c.Value), string(c.Artifact), fmt.Sprintf("%s", c.Parts)},
		[]string{`{"n":7}`, "acme", "ada", "Zoë", `{"id":12345678901234567890}`, "[1]", "[{text/plain a.txt a}]"})
	same(t, "an approver's arguments", string(lives["approved"].Args), `{"cents":500}`)
	same(t, "the arguments before approval", string(lives["approved"].Asked), `{"cents":900}`)
	same(t, "large arguments", string(lives["large"].Args), `{"text":"`+large+`"}`)
	same(t, "a large result", lives["large"].Content, `{"text":"`+large+`"}`)
	same(t, "the wait for approval", lives["paused"].Due.Sub(lives["paused"].Submitted), century/10*9) // it ends short of the retention
}

func checkResume(ctx context.Context, t *testing.T, p *pool.Pool) {
	paused, err := agent.Read(ctx, p, "paused")
	must(t, err)
	if paused.Status != protocol.RunPaused || len(paused.Held) != 1 {
		t.Fatalf("the run is %s, and waits for %v", paused.Status, paused.Held)
	}
	must(t, p.Approve(ctx, paused.Held[0].Key, pool.Approval{By: "ada"}))
	// The stored turn holds the call, so this script's own first turn is never played.
	result, err := newAgent(t, p, pooltest.ToolCall("never", `{}`)).Resume(ctx, "paused", agent.Options{})
	must(t, err)
	var conversation []string
	for _, message := range result.Messages {
		conversation = append(conversation, string(message.Role)+": "+message.Content)
	}
	same(t, "the thread", conversation, []string{
		"user: Say hi.", "assistant: ", `tool: {"text":"hi"}`, `assistant: Done: {"text":"hi"}`,
		"user: Refund me.", "assistant: ", `tool: {"cents":250}`, `assistant: Done: {"cents":250}`,
	})
	same(t, "the status", result.Status, protocol.RunOK)
	same(t, "the thread's state", turns.Get(result.State), 4)
}
