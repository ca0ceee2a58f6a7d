package embedded_test

import (
	"errors"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"github.com/toolpool-dev/toolpool/internal/testing/filetest"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const argument = "card-4111-1111"

var firstKey, secondKey = strings.Repeat("1", 32), strings.Repeat("2", 32)

// joiner connects to a broker as one more of its clients.
type joiner struct{ *embedded.Broker }

func (j joiner) Connect(t testing.TB) *nats.Conn {
	conn, err := nats.Connect(j.URL(), nats.Token(j.Token()))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(conn.Close)
	return conn
}

// withPool opens a folder for the length of a subtest.
func withPool(t *testing.T, name string, config embedded.Config, use func(*testing.T, *pooltest.Fleet)) {
	if !t.Run(name, func(t *testing.T) { use(t, pooltest.FleetOn(t, joiner{open(t, config)})) }) {
		t.FailNow()
	}
}

func TestAFolderIsEncryptedAndRekeyedWithItsCalls(t *testing.T) {
	dir, args := t.TempDir(), `{"card": "`+argument+`"}`
	pay := pooltest.NewProbe("pay", nil, tools.OnDemand())
	for i, step := range []struct {
		name   string
		config embedded.Config
	}{
		{"plain", embedded.Config{Dir: dir}},
		{"encrypted", embedded.Config{Dir: dir, Key: firstKey}},
		{"rekeyed", embedded.Config{Dir: dir, Key: secondKey, PreviousKey: firstKey}},
		{"new-key-alone", embedded.Config{Dir: dir, Key: secondKey}},
	} {
		check(t, open(t, step.config).Close())
		if found := filetest.Holding(t, dir, argument); len(found) > 0 {
			t.Errorf("%s: the argument is in %v before any call has been read", step.name, found)
		}
		withPool(t, step.name, step.config, func(t *testing.T, f *pooltest.Fleet) {
			worker := f.Serve(pay.Tool)
			pooltest.Want(t, f.Do("pay", args, pool.Options{Run: "first"}), "ok", argument)
			pooltest.Want(t, f.Do("pay", args, pool.Options{Run: "queued-" + string(rune('a'+i))}), "ok", argument)
			pay.WantRuns(t, 2+i)
			f.Must(worker.Stop())
			f.Do("pay", args, pool.Options{Run: "queued-" + string(rune('b'+i)), Detach: true})
		})
		if found := filetest.Holding(t, dir, argument); (len(found) > 0) != (step.config.Key == "") {
			t.Errorf("%s: the argument is in %v", step.name, found)
		}
	}
	if found := filetest.Holding(t, dir, secondKey); len(found) > 0 {
		t.Errorf("the key is in %v", found)
	}
	refused(t, embedded.Config{Dir: dir, Key: firstKey}, "another key")
}

func TestEncryptingKeepsEveryBlockAndBringsBackNothingRemoved(t *testing.T) {
	dir := t.TempDir()
	withStream := func(config embedded.Config, use func(jetstream.JetStream, jetstream.Stream)) {
		b := open(t, config)
		js, err := jetstream.New(b.Conn())
		check(t, err)
		stream, err := js.CreateOrUpdateStream(t.Context(), jetstream.StreamConfig{Name: "S", Subjects: []string{"s.*"}})
		check(t, err)
		use(js, stream)
		check(t, b.Close())
	}
	body := strings.Repeat(argument, 20_000) // 100 of them fill several blocks
	withStream(embedded.Config{Dir: dir}, func(js jetstream.JetStream, stream jetstream.Stream) {
		for i := range 100 {
			_, err := js.Publish(t.Context(), []string{"s.even", "s.odd"}[i%2], []byte(body))
			check(t, err)
		}
		check(t, stream.Purge(t.Context(), jetstream.WithPurgeSequence(11)))
		check(t, stream.Purge(t.Context(), jetstream.WithPurgeSubject("s.odd")))
		check(t, stream.SecureDeleteMsg(t.Context(), 51))

		emptied, err := js.CreateStream(t.Context(), jetstream.StreamConfig{Name: "emptied"})
		check(t, err)
		_, err = js.Publish(t.Context(), "emptied", []byte(argument))
		check(t, errors.Join(err, emptied.Purge(t.Context())))
	})
	for _, config := range []embedded.Config{{Dir: dir, Key: firstKey}, {Dir: dir, Key: secondKey, PreviousKey: firstKey}} {
		check(t, open(t, config).Close())
		if found := filetest.Holding(t, dir, argument); len(found) > 0 {
			t.Errorf("the text is in %v", found)
		}
		withStream(embedded.Config{Dir: dir, Key: config.Key}, func(js jetstream.JetStream, stream jetstream.Stream) {
			if emptied, err := js.Stream(t.Context(), "emptied"); err != nil || emptied.CachedInfo().State.LastSeq != 1 {
				t.Errorf("an emptied stream has lost its place: %v", err)
			}
			for seq := uint64(1); seq <= 100; seq++ {
				msg, err := stream.GetMsg(t.Context(), seq)
				if kept, want := err == nil && string(msg.Data) == body, seq >= 11 && seq%2 == 1 && seq != 51; kept != want {
					t.Errorf("message %d: kept is %t, with error %v", seq, kept, err)
				}
			}
		})
	}
}

func TestAWrongOrMissingKeyIsRefusedAndChangesNothing(t *testing.T) {
	dir := t.TempDir()
	withPool(t, "filled", embedded.Config{Dir: dir, Key: firstKey}, func(_ *testing.T, f *pooltest.Fleet) { f.Do("absent", "{}") })
	before := filetest.Contents(t, dir)
	refuseAll := func() {
		refused(t, embedded.Config{Dir: dir}, "it is encrypted, and no key was given")
		refused(t, embedded.Config{Dir: dir, Key: secondKey}, "it is encrypted with another key")
		refused(t, embedded.Config{Dir: dir, Key: secondKey, PreviousKey: "wrong"}, "it is encrypted with another key")
		refused(t, embedded.Config{Dir: dir, PreviousKey: firstKey}, "cannot be turned off")
		refused(t, embedded.Config{Dir: dir, Key: "hunter2"}, "at least 32 bytes")
	}
	refuseAll()
	if !maps.Equal(before, filetest.Contents(t, dir)) {
		t.Error("a refusal changed the folder")
	}

	holder := open(t, embedded.Config{Dir: dir, Key: firstKey})
	refuseAll()
	refused(t, embedded.Config{Dir: dir, Key: secondKey, PreviousKey: firstKey}, "stop the other processes")
	next := open(t, embedded.Config{Dir: dir, Key: firstKey})
	check(t, holder.Close())
	js, err := jetstream.New(next.Conn())
	check(t, err)
	pooltest.Eventually(t, "the next holder reads the call", func() bool {
		stream, err := js.Stream(t.Context(), "TOOLPOOL_default_CALLS")
		return err == nil && stream.CachedInfo().State.Msgs == 1
	})

	plain := t.TempDir()
	open(t, embedded.Config{Dir: plain})
	refused(t, embedded.Config{Dir: plain, Key: firstKey}, "stop the other processes")
}

func TestAConversionThatStopsLosesNothing(t *testing.T) {
	dir := t.TempDir()
	at := func(names ...string) string { return filepath.Join(dir, filepath.Join(names...)) }
	withPool(t, "filled", embedded.Config{Dir: dir}, func(_ *testing.T, f *pooltest.Fleet) {
		f.Do("absent", `{"card": "`+argument+`"}`, pool.Options{Run: "r"})
	})

	damaged := at("jetstream", "$G", "streams", "DAMAGED")
	check(t, os.Mkdir(damaged, 0o700))
	refused(t, embedded.Config{Dir: dir, Key: firstKey}, "it stays as it was: the broker cannot read the stream")
	check(t, os.Remove(damaged))

	// This is what a kill between the two renames leaves.
	check(t, errors.Join(os.Rename(at("jetstream"), at("replaced")), os.MkdirAll(at("converting", "jetstream"), 0o700)))
	withPool(t, "again", embedded.Config{Dir: dir, Key: firstKey}, func(t *testing.T, f *pooltest.Fleet) {
		life, err := f.Life(f.Ctx, "r.0.0")
		if err != nil || !strings.Contains(string(life.Args), argument) {
			t.Errorf("the call has %s, with error %v", life.Args, err)
		}
	})
	if found := filetest.Holding(t, dir, argument); len(found) > 0 {
		t.Errorf("the argument is in %v", found)
	}
}

func TestALinkedStoreIsNotLeftBehindInClearText(t *testing.T) {
	dir, elsewhere := t.TempDir(), filepath.Join(t.TempDir(), "store")
	check(t, open(t, embedded.Config{Dir: dir}).Close())
	check(t, os.Rename(filepath.Join(dir, "jetstream"), elsewhere))
	if err := os.Symlink(elsewhere, filepath.Join(dir, "jetstream")); err != nil {
		t.Skip("this system makes no links:", err)
	}
	refused(t, embedded.Config{Dir: dir, Key: firstKey}, "is a link")
	check(t, open(t, embedded.Config{Dir: dir}).Close())
}
