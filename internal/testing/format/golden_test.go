package format_test

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/nats-io/nats.go/jetstream"
)

var update = flag.Bool("update", false, "rewrite the golden files")

// stream is all that one of a pool's streams holds.
type stream struct {
	config    jetstream.StreamConfig
	consumers []jetstream.ConsumerConfig
	messages  []message
}

type message struct {
	seq           uint64
	subject, body string
}

// readStreams gives the workers, whose ids hold this machine's name, ids that do not.
func readStreams(t *testing.T, js jetstream.JetStream, workers []string) (all []stream) {
	t.Helper()
	var pairs []string
	for i, id := range workers {
		pairs = append(pairs, id, fmt.Sprint("worker-", i))
	}
	anonymous := strings.NewReplacer(pairs...).Replace
	infos := js.ListStreams(t.Context())
	for info := range infos.Info() {
		s := stream{config: info.Config}
		stored, err := js.Stream(t.Context(), info.Config.Name)
		must(t, err)
		consumers := stored.ListConsumers(t.Context())
		for consumer := range consumers.Info() {
			s.consumers = append(s.consumers, consumer.Config)
		}
		must(t, consumers.Err())
		for seq := uint64(1); ; { // to the very end, as a heartbeat may replace the last meanwhile
			msg, err := stored.GetMsg(t.Context(), seq, jetstream.WithGetMsgSubject(">"))
			if errors.Is(err, jetstream.ErrMsgNotFound) {
				break
			}
			must(t, err)
			read := message{msg.Sequence, anonymous(msg.Subject), anonymous(string(msg.Data))}
			if s.config.MaxMsgsPerSubject == 1 {
				s.messages = slices.DeleteFunc(s.messages, func(m message) bool { return m.subject == read.subject })
			}
			s.messages, seq = append(s.messages, read), msg.Sequence+1
		}
		all = append(all, s)
	}
	must(t, infos.Err())
	return all
}

// varying is what differs from run to run. Each stands in a golden file as its form.
var varying = []struct {
	pattern *regexp.Regexp
	form    string
}{
	{regexp.MustCompile(`x{100,}`), "xxx..."},
	{regexp.MustCompile(`"\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)"`), `"TIME"`},
	{regexp.MustCompile(`"(\w+_ms|pid|busy|bytes)":[\d.]+`), `"$1":0`},
	{regexp.MustCompile(`"quick":true,|"crowded":\[[^\]]*\],`), ""},
	{regexp.MustCompile(`"host":"[^"]*"`), `"host":"HOST"`},
	{regexp.MustCompile(`(~tokens\.\w+\.|"hash":"|"callbacks":\[")[0-9a-f]{16,}`), "${1}HASH"},
	{regexp.MustCompile(`\b[a-z2-7]{14}\b`), "ID"},
}

// sortKeys hides the order of Go's maps. Numbers keep their digits.
func sortKeys(t *testing.T, body string) string {
	t.Helper()
	decoder := json.NewDecoder(strings.NewReader(body))
	decoder.UseNumber()
	var value any
	must(t, decoder.Decode(&value))
	sorted, err := json.Marshal(value)
	must(t, err)
	return string(sorted)
}

func (s stream) golden(t *testing.T) string {
	lastValues := s.config.MaxMsgsPerSubject == 1
	var queues, messages []string
	for _, c := range s.consumers {
		queues = append(queues, fmt.Sprintf("consumer %s on %s\n", c.Durable, c.FilterSubject))
	}
	slices.Sort(queues)
	for _, m := range s.messages {
		if lastValues {
			m.body = sortKeys(t, m.body)
		}
		text := "\n" + m.subject + "\n" + m.body + "\n"
		for _, v := range varying {
			text = v.pattern.ReplaceAllString(text, v.form)
		}
		messages = append(messages, text)
	}
	if lastValues {
		slices.Sort(messages)
	}
	return fmt.Sprintf("stream %s on %s\n", s.config.Name, strings.Join(s.config.Subjects, " ")) + strings.Join(slices.Concat(queues, messages), "")
}

func compareGolden(t *testing.T, dir string, streams []stream) {
	for _, s := range streams {
		path := filepath.Join(dir, strings.ToLower(strings.TrimPrefix(s.config.Name, "TOOLPOOL_default_"))+".golden")
		got := s.golden(t)
		if *update {
			must(t, os.MkdirAll(dir, 0o750))
			must(t, os.WriteFile(path, []byte(got), 0o600))
		}
		want, err := os.ReadFile(path)
		must(t, err)
		if diff := cmp.Diff(strings.Split(string(want), "\n"), strings.Split(got, "\n")); diff != "" {
			t.Errorf("the stored format differs from %s. If docs/storage.md allows the change, run with -update.\n%s", path, diff)
		}
	}
	if golden, _ := filepath.Glob(filepath.Join(dir, "*.golden")); len(golden) != len(streams) {
		t.Errorf("a pool has %d streams, and the golden files are %v", len(streams), golden)
	}
}

// TestWritesTheGoldenMessages also makes an archive and opens it, so that one can be added at any time.
func TestWritesTheGoldenMessages(t *testing.T) {
	folders := t.TempDir()
	for _, s := range scenarios {
		f, workers := s.fill(t)
		streams := readStreams(t, f.JetStream(), workers)
		compareGolden(t, filepath.Join("testdata", s.folder), streams)
		storeAnew(t, filepath.Join(folders, s.folder), streams)
	}
	path := filepath.Join(t.TempDir(), "pool.zip")
	if *archive != "" {
		path = filepath.Join("testdata", *archive)
	}
	writeArchive(t, path, folders)
	checkArchive(t, path, scenarios)
}
