package pool_test

import (
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
	"github.com/toolpool-dev/toolpool/pkg/pool"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestRacingChangesOfSettingsBothHold(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	conn, proxy := f.Proxied()
	slow, err := pool.Open(f.Ctx, conn, pool.Config{})
	f.Must(err)
	defer slow.Close()

	// A change updates the streams after it has read the settings, and before it writes them.
	watcher, overtaken := f.Broker.Connect(t), make(chan struct{})
	updates, err := watcher.Subscribe("$JS.API.STREAM.UPDATE.*", func(*nats.Msg) { proxy.Freeze(); close(overtaken) })
	f.Must(err)
	f.Must(updates.AutoUnsubscribe(1))
	f.Must(watcher.Flush())
	proxy.Slow(20 * time.Millisecond)
	changed := make(chan error)
	go func() { changed <- slow.Configure(f.Ctx, protocol.Settings{MaxBodyBytes: 1 << 20}) }()
	<-overtaken
	f.Must(f.Configure(f.Ctx, protocol.Settings{Retention: 3 * time.Hour}))
	proxy.Slow(0)
	proxy.Heal()
	f.Must(<-changed)

	catalog, err := f.Store().Config.Read(f.Ctx)
	f.Must(err)
	if got := catalog.Settings; got.MaxBodyBytes != 1<<20 || got.Retention != 3*time.Hour {
		t.Errorf("a change was lost: %+v", got)
	}
}
