package api

import (
	"context"
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/server/access"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// turnWatcher tells what the calls of a run's last message are doing. It may have none.
type turnWatcher struct {
	run    *access.Run
	number int
	calls  []protocol.ToolCall
	tell   func(protocol.Update)

	news  chan callNews
	stop  func()
	since time.Time
	// told has the last event of each call that has been told of.
	told map[protocol.Key]*store.Event
	// live has the calls whose progress has been heard from their worker. What is stored lags behind that.
	live map[protocol.Key]bool
}

type callNews struct {
	key      protocol.Key
	progress *protocol.Progress
}

// poll reads every call, and tells of those that have changed. The first poll starts the listening.
func (t *turnWatcher) poll(ctx context.Context) (err error) {
	if len(t.calls) > 0 && t.news == nil {
		t.news, t.since, t.told = make(chan callNews, 1024), time.Now(), map[protocol.Key]*store.Event{}
		t.live = map[protocol.Key]bool{}
		t.stop, err = t.run.WatchTurn(t.number, func(key protocol.Key, news *store.News) {
			switch {
			case news.IsReport():
				offer(t.news, callNews{key, news.Progress})
			case news.Type != protocol.EventCheckpoint: // a poll finds those often enough
				offer(t.news, callNews{key: key})
			}
		})
	}
	for i := 0; i < len(t.calls) && err == nil; i++ {
		err = t.pollCall(ctx, protocol.NewKey(t.run.ID, t.number, i))
	}
	return err
}

// pause is the time until the next poll. That comes soon while calls are yet to be stored, since a
// call that is queued or held makes no news.
func (t *turnWatcher) pause(longest time.Duration) time.Duration {
	if len(t.told) < len(t.calls) {
		return min(time.Since(t.since)+5*time.Millisecond, longest)
	}
	return longest
}

func (t *turnWatcher) pollCall(ctx context.Context, key protocol.Key) error {
	told := t.told[key]
	if told != nil && told.Finished() {
		return nil
	}
	entry, err := t.run.Call(ctx, key)
	if errors.Is(err, store.ErrNotFound) {
		return nil
	}
	if err != nil || told != nil && told.Seq == entry.Last.Seq {
		return err
	}
	call, last := entry.Call, entry.Last
	update := dispatch.UpdateFor(protocol.Update{Key: key, ToolCallID: call.ID, Name: call.Name}, call.Lane, last)
	if t.live[key] {
		if last.Type == protocol.EventCheckpoint && told != nil && told.UnderWay() && told.Try == last.Try {
			return nil
		}
		update.Progress = nil
	}
	if last.Finished() {
		result, err := t.run.Result(ctx, entry)
		if err != nil {
			return err
		}
		update.Result = &result
	}
	t.told[key] = &store.Event{Event: protocol.Event{Type: last.Type, Try: last.Try}, Seq: last.Seq}
	t.tell(update)
	return nil
}

func (t *turnWatcher) relay(ctx context.Context, news callNews) error {
	if news.progress == nil {
		return t.pollCall(ctx, news.key)
	}
	_, index := news.key.Position()
	if told := t.told[news.key]; index < len(t.calls) && (told == nil || !told.Finished()) {
		call := t.calls[index]
		t.live[news.key] = true
		t.tell(protocol.Update{Key: news.key, ToolCallID: call.ID, Name: call.Name, State: protocol.StateRunning, Progress: news.progress})
	}
	return nil
}

func (t *turnWatcher) close() {
	if t.stop != nil {
		t.stop()
	}
}
