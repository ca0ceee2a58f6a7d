package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// shortageSubject carries the cause of a refused write to the pool's callers. It is not stored.
// The cause is plain text, so that those who listen to all of live.> skip it.
const shortageSubject = "live._full"

// shortage is a write that found no room in the broker.
type shortage struct {
	cause string
	bytes int
	seen  time.Time
}

func (s *shortage) err() error { return fmt.Errorf("%w: %s", ErrFull, s.cause) }

// space is what a process knows of the broker's room.
type space struct {
	id         string // tells this process's reports from others'
	own, heard atomic.Pointer[shortage]
	told       atomic.Pointer[shortage] // the last that was passed on
}

// OutOfSpace returns an ErrFull that names the broker's limit, while the broker refuses writes for lack of room.
//
// A refusal of this process's counts until a write as large goes through, or any write half a lease later.
// One that another process reported counts for half a lease, since a worker tries again sooner than that.
func (s *link) OutOfSpace() error {
	lease := s.Settings().Lease
	// A process that has stopped writing would never learn better. A janitor writes more often than this.
	if own := s.space.own.Load(); own != nil && time.Since(own.seen) < 2*lease {
		return own.err()
	}
	if heard := s.space.heard.Load(); heard != nil && time.Since(heard.seen) < lease/2 {
		return heard.err()
	}
	return nil
}

// noteSpace learns from the answer to a write. It returns err, with the limit's name if one was reached.
func (s *link) noteSpace(write *nats.Msg, err error) error {
	known := s.Known()
	if known == nil || !strings.HasPrefix(write.Subject, s.prefix) {
		return err
	}
	if errors.Is(err, ErrFull) {
		return s.noteShortage(&shortage{cause: limitReached(err), bytes: len(write.Data), seen: time.Now()})
	}
	own := s.space.own.Load()
	if err == nil && own != nil && (len(write.Data) >= own.bytes || time.Since(own.seen) > known.Settings.Lease/2) {
		s.space.own.CompareAndSwap(own, nil)
	}
	return err
}

func (s *link) noteShortage(short *shortage) error {
	s.space.own.Store(short)
	told := s.space.told.Load()
	if (told == nil || time.Since(told.seen) > s.Settings().Lease/8) && s.space.told.CompareAndSwap(told, short) {
		_ = s.conn.PublishMsg(&nats.Msg{Subject: s.prefix + shortageSubject, Header: nats.Header{"From": {s.space.id}}, Data: []byte(short.cause)})
	}
	return short.err()
}

// hearOfShortages listens for other processes' refused writes until ctx ends. A worker's login may not.
func (s *link) hearOfShortages(ctx context.Context) error {
	stop, err := s.listen(s.prefix+shortageSubject, func(msg *nats.Msg) {
		if msg.Header.Get("From") != s.space.id {
			s.space.heard.Store(&shortage{cause: fmt.Sprintf("%.300s", msg.Data), seen: time.Now()})
		}
	})
	if err == nil {
		context.AfterFunc(ctx, stop)
	}
	return err
}

func limitReached(err error) string {
	switch {
	case refused(err, codeNoResources):
		return "the broker is out of space, as it has reached its max_file_store"
	case refused(err, codeAccountFull):
		return "the broker is out of space, as the account has reached its max_storage (max_file in a server's config)"
	}
	return "the broker is out of space in one of the pool's streams (" + err.Error() + ")"
}
