package store_test

import (
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/pooltest"
)

func TestCallsThatFindTheCatalogOldShareOneRead(t *testing.T) {
	t.Parallel()
	f := pooltest.NewFleet(t)
	conn, proxy := f.Proxied()
	s, err := store.Open(f.Ctx, conn, "", 0)
	f.Must(err)
	defer s.Close()
	reconnected := s.Reconnected() // which makes the catalog old
	proxy.Cut()
	proxy.Heal()
	<-reconnected
	proxy.Slow(20 * time.Millisecond)

	const calls = 500
	before := conn.Stats().OutMsgs
	var asking errgroup.Group
	for range calls {
		asking.Go(func() error { _, err := s.Config.Recent(f.Ctx); return err })
	}
	f.Must(asking.Wait())
	if requests := conn.Stats().OutMsgs - before; requests == 0 || requests > calls/10 {
		t.Errorf("%d calls made %d requests", calls, requests)
	}
}
