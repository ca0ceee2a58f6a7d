package store_test

import (
	"context"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/testing/natstest"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

func TestTheRosterIsWholeThoughHeartbeatsOutrunItsReads(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), time.Minute)
	defer stop()
	s, err := store.Open(ctx, natstest.Start(t).Connect(t), "", 0)
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	const workers = 16
	var beating sync.WaitGroup
	defer beating.Wait()
	defer stop()
	for i := range workers {
		info := protocol.WorkerInfo{ID: strconv.Itoa(i)}
		if err := s.Presence.Announce(ctx, info, nil); err != nil {
			t.Fatal(err)
		}
		beating.Go(func() {
			for ctx.Err() == nil {
				_ = s.Presence.Announce(ctx, info, nil)
			}
		})
	}
	for range 2 { // the second read builds on the first
		if roster, err := s.Presence.Roster(ctx, 0); err != nil || len(roster.Workers) != workers {
			t.Fatalf("got %+v, %v", roster, err)
		}
	}
}
