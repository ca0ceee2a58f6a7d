package store

import (
	"context"
	"errors"
	"time"
)

// Bookmark says which runs a server need not look at for takeover: all that start at or before
// sequence Through, but for those in Open. A run that has ended never goes on, so an old bookmark is still true.
type Bookmark struct {
	header
	// Stream is when the stream was made whose sequences these are.
	Stream  time.Time `json:"stream"`
	Through uint64    `json:"through"`
	Open    []uint64  `json:"open,omitempty"`
}

func (s *link) bookmarkSubject() string { return s.runSubject("~takeover", "bookmark") }

// Bookmark returns own, unless that is nil or the broker has since lost its runs. It then returns the
// stored bookmark, or one that lies before every run.
func (s Runs) Bookmark(ctx context.Context, own *Bookmark) (*Bookmark, error) {
	var info struct {
		status
		Created time.Time   `json:"created"`
		State   streamState `json:"state"`
	}
	if err := s.api(ctx, "STREAM.INFO."+s.name(runs), nil, &info); err != nil {
		return nil, err
	}
	holds := func(b *Bookmark) bool { return b.Stream.Equal(info.Created) && b.Through <= info.State.Last }
	if own != nil && holds(own) {
		return own, nil
	}
	msg, err := s.get(ctx, runs, query{Last: s.bookmarkSubject()})
	if stored := new(Bookmark); err == nil && decode(msg.Data, stored) == nil && holds(stored) {
		return stored, nil
	}
	return &Bookmark{Stream: info.Created}, unless(err, ErrNotFound)
}

// SetBookmark replaces the stored bookmark. It stores nothing at format 1, or if that would not fit in a message.
func (s Runs) SetBookmark(ctx context.Context, b Bookmark) error {
	data, err := encode(&b)
	if err != nil || s.Known().Format < 2 || len(data) > s.messageBytes() {
		return err
	}
	old, err := s.get(ctx, runs, query{Last: s.bookmarkSubject()})
	if err != nil && !errors.Is(err, ErrNotFound) {
		return err
	}
	if _, err := s.swap(ctx, runs, old.Seq, s.bookmarkSubject(), data); err != nil {
		return unless(err, ErrLost) // another server's is as good
	}
	return s.purge(ctx, runs, s.bookmarkSubject(), old.Seq)
}
