package embedded_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"go.uber.org/goleak"

	"github.com/toolpool-dev/toolpool/pkg/broker/embedded"
)

const holdVariable = "TOOLPOOL_TEST_HOLD"

// TestMain doubles as another process, which holds a folder until its input ends.
func TestMain(m *testing.M) {
	if dir := os.Getenv(holdVariable); dir != "" {
		if _, err := embedded.Open(context.Background(), embedded.Config{Dir: dir}); err != nil {
			log.Fatal(err)
		}
		fmt.Println("holding")
		_, _ = io.Copy(io.Discard, os.Stdin)
		return
	}
	goleak.VerifyTestMain(m)
}

// holdElsewhere returns a function that kills the holder.
func holdElsewhere(t *testing.T, dir string) (kill func()) {
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), holdVariable+"="+dir), os.Stderr
	_, err := cmd.StdinPipe()
	check(t, err)
	out, err := cmd.StdoutPipe()
	check(t, err)
	check(t, cmd.Start())
	kill = func() { _, _ = cmd.Process.Kill(), cmd.Wait() }
	t.Cleanup(kill)
	_, err = bufio.NewReader(out).ReadString('\n')
	check(t, err)
	return kill
}

// store adds a message to the folder's stream, and checks how many it then holds.
func store(t *testing.T, b *embedded.Broker, want uint64) {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	js, err := jetstream.New(b.Conn())
	check(t, err)
	_, err = js.CreateStream(ctx, jetstream.StreamConfig{Name: "S", MaxBytes: 1 << 50})
	check(t, err)
	ack, err := js.Publish(ctx, "S", []byte("kept"))
	check(t, err)
	if ack.Sequence != want {
		t.Fatalf("the stream holds %d messages, want %d", ack.Sequence, want)
	}
}

func TestTakeover(t *testing.T) {
	for name, hold := range map[string]func(*testing.T, string) func(){
		"killed": holdElsewhere,
		"closed": func(t *testing.T, dir string) func() {
			holder := open(t, embedded.Config{Dir: dir})
			return func() { check(t, holder.Close()) }
		},
	} {
		t.Run(name, func(t *testing.T) {
			config := embedded.Config{Dir: t.TempDir()}
			end := hold(t, config.Dir)
			others := []*embedded.Broker{open(t, config), open(t, config), open(t, config)}
			store(t, others[0], 1)
			back := make(chan *nats.Conn, 10*len(others))
			for _, b := range others {
				b.Conn().SetReconnectHandler(func(conn *nats.Conn) { back <- conn })
			}
			end()
			for range others {
				select {
				case <-back:
				case <-time.After(time.Minute):
					t.Fatal("nobody took over")
				}
			}
			for i, b := range others {
				store(t, b, uint64(2+i))
				if b.URL() != others[0].URL() {
					t.Errorf("two servers: %s and %s", b.URL(), others[0].URL())
				}
			}
		})
	}
}

func TestOpenAfterAKill(t *testing.T) {
	dir := t.TempDir()
	kill := holdElsewhere(t, dir)
	b := open(t, embedded.Config{Dir: dir})
	store(t, b, 1)
	check(t, b.Close())
	kill()
	store(t, open(t, embedded.Config{Dir: dir}), 2)
}

func TestRacingOpensShareOneServer(t *testing.T) {
	config := embedded.Config{Dir: t.TempDir()}
	brokers, errs := make([]*embedded.Broker, 8), make([]error, 8)
	var group sync.WaitGroup
	for i := range brokers {
		group.Go(func() { brokers[i], errs[i] = embedded.Open(t.Context(), config) })
	}
	group.Wait()
	for i, b := range brokers {
		check(t, errs[i])
		defer b.Close()
		store(t, b, uint64(1+i))
	}
}

// Short commands come and go on one folder, so some open it just as its holder leaves.
func TestOpensRaceCloses(t *testing.T) {
	config := embedded.Config{Dir: t.TempDir()}
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 10 {
				b, err := embedded.Open(t.Context(), config)
				if err == nil {
					err = b.Close()
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
}
