package chaos

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/nats-io/nats.go/jetstream"
	"golang.org/x/sync/errgroup"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// removal matches a request to remove events, or to trim calls.
var removal = regexp.MustCompile(`\.STREAM\.((PURGE|MSG\.DELETE)\.` + eventsStream + `|PURGE\.` + callsStream + `)`)

// eventReader copies EVENTS to the journal. It asks the stream's leader for each sequence in turn, so it
// cannot skip one, and needs no consumer that could be lost with a node.
type eventReader struct {
	mu   sync.Mutex
	read uint64
	// placed is the sequence of CALLS through which the waiting lane has been read.
	placed uint64
}

// beforeRemoval is called by the proxies, which hold back each trim until all that it may remove has been read.
func (f *fleet) beforeRemoval() {
	f.journal.trimming()
	f.until("the events are read", f.readEvents)
}

// followEvents keeps the reader close behind, so that it holds up no trim for long.
func (f *fleet) followEvents() {
	for ; f.ctx.Err() == nil; f.sleep(250 * time.Millisecond) {
		f.until("the events are read", f.readEvents)
	}
}

// readAllEvents gives up only once the reader stands still: a long run's events take minutes to read. No other may be reading.
func (f *fleet) readAllEvents(ctx context.Context) error {
	for r := &f.events; ; {
		before := r.read + r.placed
		if err := retry(ctx, f.readEvents); err == nil || r.read+r.placed == before {
			return err
		}
	}
}

// readEvents adds the events that are new to their calls' histories. After an error, it goes on where it was.
func (f *fleet) readEvents(ctx context.Context) error {
	const atOnce = 64
	r := &f.events
	r.mu.Lock()
	defer r.mu.Unlock()
	stream, err := f.ledStream(ctx, eventsStream)
	if err != nil {
		return err
	}
	for last := stream.CachedInfo().State.LastSeq; r.read < last; {
		messages := make([]*jetstream.RawStreamMsg, min(last-r.read, atOnce))
		var reading errgroup.Group
		for i := range messages {
			reading.Go(func() (err error) {
				messages[i], err = stream.GetMsg(ctx, r.read+1+uint64(i))
				return err
			})
		}
		if err := reading.Wait(); err != nil {
			return fmt.Errorf("after event %d: %w", r.read, err)
		}
		for _, msg := range messages {
			if err := f.journal.addEvent(msg); err != nil {
				return err
			}
			r.read++
		}
	}
	return f.readPlaces(ctx)
}

// readPlaces notes where each call entered the waiting lane, which is the order of a key's calls. The reader is locked.
func (f *fleet) readPlaces(ctx context.Context) error {
	stream, err := f.ledStream(ctx, callsStream)
	if err != nil {
		return err
	}
	for r := &f.events; ; {
		msg, err := stream.GetMsg(ctx, r.placed+1, jetstream.WithGetMsgSubject(waitingSubjects))
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil
		} else if err != nil {
			return fmt.Errorf("after call %d: %w", r.placed, err)
		}
		var stored struct {
			Key   protocol.Key `json:"key"`
			First uint64       `json:"first"`
		}
		if err := json.Unmarshal(msg.Data, &stored); err != nil {
			return err
		}
		f.journal.update(stored.Key, func(h *History) {
			if h.Place == 0 {
				h.Place, h.SetAside = msg.Sequence, stored.First != 0
			}
		})
		r.placed = msg.Sequence
	}
}

// addEvent skips notes, and the copies by which the log of an unfinished call outlasts a trim.
func (j *journal) addEvent(msg *jetstream.RawStreamMsg) error {
	key, isEvent := strings.CutPrefix(msg.Subject, eventPrefix)
	if !isEvent {
		return nil
	}
	var stored struct {
		protocol.Event
		Carried bool `json:"carried"`
	}
	if err := json.Unmarshal(msg.Data, &stored); err != nil || stored.Carried {
		return err
	}
	stored.Time = msg.Time
	j.update(protocol.Key(key), func(h *History) { h.Events = append(h.Events, stored.Event) })
	return nil
}
