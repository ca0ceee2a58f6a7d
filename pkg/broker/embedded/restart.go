package embedded

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"os"
	"strconv"
	"time"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

const (
	// A restart waits until the disk has roomNeeded bytes free, and looks every roomPause.
	roomNeeded = 1 << 20
	roomPause  = 500 * time.Millisecond
)

// restartAfterFailures runs until ctx ends. After one failed write, a stream stores nothing until its server
// restarts. The server stays up until the disk has room, since it still serves reads.
func (h *holder) restartAfterFailures(ctx context.Context, f folder, config Config) {
	log := config.log()
	for {
		select {
		case cause := <-h.failures:
			log.Error().Str("cause", cause).Msg("the embedded broker cannot write to its disk, and will go on when there is room")
		case <-ctx.Done():
			return
		}
		// Clients on other machines know the port.
		again := config
		if host, _, err := net.SplitHostPort(config.Listen); err == nil {
			again.Listen = net.JoinHostPort(host, strconv.Itoa(h.server.Addr().(*net.TCPAddr).Port))
		}
		for restarted := false; !restarted; {
			if sleep.For(ctx, roomPause) != nil {
				return
			}
			if !f.hasRoom() {
				continue
			}
			err := errors.Join(h.stopServer(), h.serve(f, again))
			if restarted = err == nil; !restarted {
				log.Error().Err(err).Msg("the embedded broker did not restart, and will try again")
			}
		}
		log.Info().Msg("the embedded broker has room, and has restarted")
	}
}

// hasRoom writes a file, since a quota or a failing disk does not show in the free space.
func (f folder) hasRoom() bool {
	filler := make([]byte, roomNeeded)
	rand.Read(filler) // so that no file system can compress it
	defer os.Remove(f.path(roomFile))
	return os.WriteFile(f.path(roomFile), filler, 0o600) == nil
}
