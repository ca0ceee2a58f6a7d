package store

// Once a write to its disk has failed, a stream stores nothing until its server restarts. It drops each
// message without an answer, but still serves reads, and still refuses a message that breaks a condition.

import (
	"context"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"
)

const (
	diskFull = "the broker has stopped storing, as its disk is full or failing, or has been: make room, and restart it unless it is embedded"
	// diskMemory outlasts the time between two sendings of a write.
	diskMemory = 2 * longestTimeout
	// probeTimeout is short, as a probe delays the next sending of a write.
	probeTimeout = time.Second
)

func (s *link) diskShortage() *shortage {
	if disk := s.space.disk.Load(); disk.within(diskMemory) && disk.reconnected == s.Reconnected() {
		return disk
	}
	return nil
}

// checkDisk finds out whether a write that has timed out was dropped by its stream. A stream answers in order,
// so it was if a later probe is answered first, twice. With replicas that only means that the write awaits them.
func (r *request) checkDisk(ctx context.Context) {
	s := r.link
	if !s.isWrite(r.msg) || r.sendErr != nil || s.Settings().Replicas > 1 || !r.overtaken(ctx) {
		return
	}
	if r.dropped.IsZero() {
		r.resent = true
		r.publish()
		if !r.overtaken(ctx) {
			return
		}
		r.dropped = time.Now()
	}
	s.report(&s.space.disk, &shortage{cause: diskFull, stopped: s.streamOf(r.msg.Subject)})
}

func (r *request) overtaken(ctx context.Context) bool {
	probe := r.link.send(probeOf(r.msg.Subject))
	defer r.link.replies.forget(probe.msg.Reply)
	timer := time.NewTimer(probeTimeout)
	defer timer.Stop()
	select {
	case answer := <-probe.answers:
		return len(answer.Data) > 0 && len(r.answers) == 0 && r.reconnected == r.link.Reconnected()
	case <-timer.C:
	case <-r.link.closed:
	case <-ctx.Done():
	}
	return false
}

// diskError ends a caller's write that has been dropped for a lease. Its fate is unknown, as with any ErrUnreachable.
func (r *request) diskError() error {
	disk := r.link.diskShortage()
	if disk == nil || r.link.patience == 0 || r.dropped.IsZero() || time.Since(r.dropped) < r.link.Settings().Lease {
		return nil
	}
	return fmt.Errorf("%w, and %w", ErrUnreachable, disk.err())
}

// recheckDisk asks a stopped stream whether it still is, since a process that is not ready gets nothing to write.
// A purge that matches nothing reports the stream's failure. A worker may not purge, but keeps sending its write.
func (s *link) recheckDisk(ctx context.Context) {
	disk := s.diskShortage()
	if disk == nil || s.patience == 0 {
		return
	}
	request := s.send(&nats.Msg{Subject: s.apiPrefix + "STREAM.PURGE." + s.name(disk.stopped), Data: []byte(`{"filter":"no.subject"}`)})
	defer s.replies.forget(request.msg.Reply)
	switch err := request.awaitOnce(ctx, &status{}, probeTimeout); {
	case err == nil:
		s.space.disk.CompareAndSwap(disk, nil)
	case refused(err, codeStreamFailed):
		s.remember(&s.space.disk, &shortage{cause: diskFull, stopped: disk.stopped})
	}
}
