package store

import (
	"bytes"
	"strconv"
	"strings"

	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// News is an event as it is stored, in outline, or else a report of progress, which has no type and is not stored.
// Any of it may be missed.
type News struct {
	Event
	// BatchCancelled tells a batch's caller that the calls it has yet to submit are cancelled too.
	BatchCancelled bool `json:"batch_cancelled,omitempty"`
}

// Watch says whose news to hear. The zero Watch hears all of the pool's.
type Watch struct {
	// Key is one call. Otherwise Run and Turn, if Run is set, are the calls of one turn.
	Key  protocol.Key
	Run  string
	Turn int
	// OnlyResults spares the decoding of started and checkpoint events.
	OnlyResults bool
	// Want, if set, spares the decoding of other calls' news. It must not block.
	Want func(protocol.Key) bool
}

// Watch calls hear, which must not block, for each piece of news until stop is called.
func (s Live) Watch(w Watch, hear func(protocol.Key, *News)) (stop func(), err error) {
	live, keys := s.prefix+"live.", ">"
	switch {
	case w.Key != "":
		keys = string(w.Key)
	case w.Run != "":
		keys = w.Run + "." + strconv.Itoa(w.Turn) + ".*"
	}
	return s.listen(live+keys, func(msg *nats.Msg) {
		key := protocol.Key(msg.Subject[len(live):])
		if !strings.Contains(string(key), ".") || w.Want != nil && !w.Want(key) { // the first is about no call
			return
		}
		if w.OnlyResults && isUnderWay(msg.Data) {
			return
		}
		if news := new(News); decode(msg.Data, news) == nil && !news.Carried {
			hear(key, news)
		}
	})
}

func isUnderWay(event []byte) bool {
	head := event[:min(len(event), 32)]
	return bytes.Contains(head, []byte(`"type":"started"`)) || bytes.Contains(head, []byte(`"type":"checkpoint"`))
}

// IsReport reports whether this is a report of progress. An event may hold progress too.
func (n *News) IsReport() bool { return n.Type == "" && n.Progress != nil }

// Report tells a call's waiters of its progress.
func (s Live) Report(c *Call, progress protocol.Progress) {
	news := News{}
	news.Nonce, news.Progress = c.Nonce, &progress
	s.tell(c.Key, &news)
}

func (s *link) tell(key protocol.Key, news *News) {
	if data, err := encode(news); err == nil {
		_ = s.conn.Publish(s.prefix+"live."+string(key), data)
	}
}

// pausePrefix starts a message to a worker that asks it to hold back a call's checkpoints.
const pausePrefix = "pause "

// askForPause follows a write that lost to rival. If that is a checkpoint, the next would beat a slow writer again.
func (s *link) askForPause(c *Call, rival *Event) {
	if rival.Type == protocol.EventCheckpoint {
		_ = s.conn.Publish(s.prefix+"stop."+rival.Worker, []byte(pausePrefix+c.IdempotencyKey()))
	}
}

// WatchStops calls ended with the idempotency key of each call that is ended while this worker has it,
// and pause with that of a call whose checkpoints keep another writer out of its log.
func (s Live) WatchStops(worker string, ended, pause func(idempotencyKey string)) (stop func(), err error) {
	return s.listen(s.prefix+"stop."+worker, func(msg *nats.Msg) {
		if key, asked := strings.CutPrefix(string(msg.Data), pausePrefix); asked {
			pause(key)
		} else {
			ended(key)
		}
	})
}

func (s *link) listen(subject string, hear nats.MsgHandler) (stop func(), err error) {
	sub, err := s.conn.Subscribe(subject, hear)
	if err != nil {
		return nil, err
	}
	return func() { _ = sub.Unsubscribe() }, nil
}
