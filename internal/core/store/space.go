package store

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/rs/zerolog"
)

const (
	// shortageSubject carries the cause of a refused write to the pool's callers. It is not stored.
	// The cause is plain text, so that those who listen to all of live.> skip it.
	shortageSubject = "live._full"
	// The headers there say who sent it, and which stream has stopped storing, if one has.
	senderHeader, stoppedHeader = "Sender", "Stopped"
)

// shortage is a write that found no room in the broker.
type shortage struct {
	cause string
	bytes int
	seen  time.Time
	// stopped is the stream that has stopped storing, if the disk was full. A reconnect may mean that it is mended.
	stopped     stream
	reconnected <-chan struct{}
}

func (s *shortage) err() error { return fmt.Errorf("%w: %s", ErrFull, s.cause) }

func (s *shortage) within(age time.Duration) bool { return s != nil && time.Since(s.seen) < age }

// space is what a process knows of the broker's room.
type space struct {
	id    string // tells this process's reports from others'
	waits bool   // see WaitForSpace
	news  chan struct{}
	// These shortages still count: this process's, another's, and either's on the disk.
	own, heard, disk atomic.Pointer[shortage]
	// The latest of any kind, and the latest that was passed on.
	latest, told atomic.Pointer[shortage]
}

// WaitForSpace makes every write wait for room, instead of failing with ErrFull, so that a large body goes
// on from the chunk that was refused. It must be called before the Store is shared.
func (s *link) WaitForSpace() { s.space.waits = true }

// OutOfSpace returns an ErrFull that names the broker's limit or disk, while the broker refuses writes for lack of room.
//
// A refusal of this process's counts until a write as large goes through, or any write once it is stale.
// One that another process reported counts until it is stale, since a worker tries again sooner than that.
func (s *link) OutOfSpace() error {
	if disk := s.diskShortage(); disk != nil {
		return disk.err()
	}
	// A process that has stopped writing would never learn better. A janitor writes more often than this.
	if own := s.space.own.Load(); own.within(4 * s.staleAfter()) {
		return own.err()
	}
	if heard := s.space.heard.Load(); heard.within(s.staleAfter()) {
		return heard.err()
	}
	return nil
}

func (s *link) staleAfter() time.Duration { return max(s.Settings().Lease/2, 2*longestPause) }

// HeartbeatsInDoubt reports whether a worker or a driver may be missing only because the broker had no room for its heartbeat.
func (s *link) HeartbeatsInDoubt() bool {
	return s.OutOfSpace() != nil || s.space.latest.Load().within(2*s.staleAfter())
}

// WatchSpace logs when the broker runs out of space, and when it has room again, until ctx ends.
func (s *link) WatchSpace(ctx context.Context, log zerolog.Logger) {
	for wasFull := false; ; {
		news, again := s.space.news, (<-chan time.Time)(nil)
		if wasFull {
			news, again = nil, time.After(longestPause)
		}
		select {
		case <-news:
		case <-again:
			s.recheckDisk(ctx)
		case <-ctx.Done():
			return
		}
		err := s.OutOfSpace()
		switch {
		case err != nil && !wasFull:
			log.Error().Err(err).Msg("the broker is out of space")
		case err == nil && wasFull:
			log.Info().Msg("the broker no longer refuses writes")
		}
		wasFull = err != nil
	}
}

func (s *link) isWrite(msg *nats.Msg) bool {
	return strings.HasPrefix(msg.Subject, s.prefix) && s.Known() != nil
}

// noteSpace learns from the answer to a request. It returns err, with the limit's name if a write reached one.
func (s *link) noteSpace(msg *nats.Msg, err error) error {
	if !s.isWrite(msg) {
		return err
	}
	if errors.Is(err, ErrFull) {
		short := &shortage{cause: s.limitReached(msg, err), bytes: len(msg.Data)}
		s.report(&s.space.own, short)
		return short.err()
	}
	if own := s.space.own.Load(); err == nil && own != nil && (len(msg.Data) >= own.bytes || !own.within(s.staleAfter())) {
		s.space.own.CompareAndSwap(own, nil)
	}
	if disk := s.space.disk.Load(); err == nil && disk != nil && disk.stopped == s.streamOf(msg.Subject) {
		s.space.disk.CompareAndSwap(disk, nil)
	}
	return err
}

func (s *link) limitReached(write *nats.Msg, err error) string {
	switch {
	case refused(err, codeNoResources):
		return "the broker has reached its " + maxFileStore
	case refused(err, codeAccountFull):
		return "the broker's account has reached its " + maxStorage
	case errorSays(err, "maximum bytes"):
		return "stream " + s.name(s.streamOf(write.Subject)) + " has reached its max_bytes, which follows the pool's size budget"
	}
	return "a write failed, and " + err.Error()
}

func (s *link) remember(as *atomic.Pointer[shortage], short *shortage) {
	short.seen, short.reconnected = time.Now(), s.Reconnected()
	as.Store(short)
	s.space.latest.Store(short)
	select {
	case s.space.news <- struct{}{}:
	default:
	}
}

// report remembers a shortage of this process's, and tells the others now and then.
func (s *link) report(as *atomic.Pointer[shortage], short *shortage) {
	s.remember(as, short)
	if told := s.space.told.Load(); !told.within(s.staleAfter()/4) && s.space.told.CompareAndSwap(told, short) {
		header := nats.Header{senderHeader: {s.space.id}, stoppedHeader: {string(short.stopped)}}
		_ = s.conn.PublishMsg(&nats.Msg{Subject: s.prefix + shortageSubject, Header: header, Data: []byte(short.cause)})
	}
}

// hearOfShortages listens for other processes' refused writes until ctx ends. A worker's login may not.
func (s *link) hearOfShortages(ctx context.Context) error {
	stop, err := s.listen(s.prefix+shortageSubject, func(msg *nats.Msg) {
		short := &shortage{cause: fmt.Sprintf("%.300s", msg.Data), stopped: stream(msg.Header.Get(stoppedHeader))}
		switch {
		case msg.Header.Get(senderHeader) == s.space.id:
		case probeSubjects()[short.stopped] != "":
			s.remember(&s.space.disk, short)
		default:
			s.remember(&s.space.heard, short)
		}
	})
	if err == nil {
		context.AfterFunc(ctx, stop)
	}
	return err
}
