package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"github.com/toolpool-dev/toolpool/internal/toolkit/sleep"
)

const (
	firstTimeout   = 2 * time.Second
	longestTimeout = 8 * time.Second
	firstPause     = 2 * time.Millisecond
	longestPause   = 500 * time.Millisecond
	// longestBacklog is how long a request may be taken to be still on its way.
	longestBacklog = 30 * time.Second
	// usualAnswer is how long a request waits before it heeds its context, a reconnection or a close.
	usualAnswer = 50 * time.Millisecond
	// answerGrace is how much sooner the broker may answer a ping than a request.
	answerGrace = 100 * time.Millisecond
)

// timers spares each request a timer of its own. One that is stopped or reset delivers nothing from before.
var timers = sync.Pool{New: func() any { return time.NewTimer(longestTimeout) }}

// request is a message that has been sent, and whose answer must be awaited.
type request struct {
	link    *link
	msg     *nats.Msg
	answers chan *nats.Msg
	// bytes is the size of the request or its answer, by which it takes a place in window. That is nil if it needs none.
	bytes  int
	window *window
	// mayBeMissing says to believe the broker that it has no such stream.
	mayBeMissing bool

	sendErr     error
	reconnected <-chan struct{}
	resent      bool
	dropped     time.Time // see checkDisk
}

// send sends msg at once.
func (s *link) send(msg *nats.Msg) *request {
	r := &request{link: s, msg: msg}
	s.replies.expect(r)
	r.publish()
	return r
}

// sendPaced sends msg once the link has room for bytes more.
func (s *link) sendPaced(ctx context.Context, msg *nats.Msg, bytes int) (*request, error) {
	r := &request{link: s, msg: msg, bytes: bytes, window: s.windowFor(bytes)}
	if err := r.enterWindow(ctx); err != nil {
		return nil, err
	}
	s.replies.expect(r)
	r.publish()
	return r, nil
}

func (r *request) enterWindow(ctx context.Context) error {
	if r.window == nil {
		return nil
	}
	return r.window.enter(ctx, r)
}

func (r *request) leaveWindow(answered bool) {
	if r.window != nil {
		r.window.leave(r, answered)
	}
}

func (r *request) publish() {
	r.reconnected = r.link.Reconnected()
	select {
	case <-r.link.closed:
		r.sendErr = ErrClosed
	default:
		r.sendErr = r.link.conn.PublishMsg(r.msg)
	}
	if r.sendErr != nil {
		r.leaveWindow(false)
	}
}

func unreachableAfter(patience time.Duration) error {
	return fmt.Errorf("%w after %s: check that it is running, with enough nodes up", ErrUnreachable, patience)
}

// await decodes the answer, sending the request again for as long as its fate is unknown.
func (r *request) await(ctx context.Context, into answer) error {
	defer r.link.replies.forget(r.msg.Reply)
	start, timeout, pause := time.Now(), firstTimeout, firstPause
	for {
		err := r.awaitOnce(ctx, into, timeout)
		r.leaveWindow(false)
		if !r.worthResending(err) {
			return err
		}
		if refused(err, codeNoStream) {
			// Make the pool again, if the broker really has lost it.
			if _, err := r.link.store.Config.Read(ctx); errors.Is(err, errUnfit) {
				return err
			}
		}
		if err := r.diskError(); err != nil {
			return err
		}
		// One resend is always made: the time may have passed with this process suspended.
		if patience := r.link.patience; r.resent && patience > 0 && time.Since(start) > patience {
			return unreachableAfter(patience)
		}
		select {
		case <-time.After(pause):
		case <-r.reconnected:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		timeout, pause = min(timeout+time.Second, longestTimeout), min(2*pause, longestPause)
		if err := r.enterWindow(ctx); err != nil {
			return err
		}
		r.resent = true
		r.publish()
	}
}

// worthResending reports whether err leaves the request's fate open. A broker that is shutting down
// denies having streams, or JetStream at all, so that is never taken as a sign that a call is gone.
func (r *request) worthResending(err error) bool {
	s := r.link
	switch {
	case refused(err, codeAccountOff), refused(err, codeJetStreamOff):
		return s.Known() != nil
	case refused(err, codeNoResources) && strings.HasPrefix(r.msg.Subject, s.apiPrefix+"CONSUMER."):
		return true // too few of the stream's nodes have been heard from yet
	case errors.Is(err, ErrFull):
		return s.space.waits && s.isWrite(r.msg)
	case refused(err, codeNoStream):
		return !r.mayBeMissing && !strings.HasSuffix(r.msg.Subject, s.name(config))
	}
	return errors.Is(err, errUnknown)
}

// awaitOnce waits past its timeout while the request or its answer may still be crossing a slow link.
func (r *request) awaitOnce(ctx context.Context, into answer, timeout time.Duration) error {
	switch {
	case errors.Is(r.sendErr, nats.ErrConnectionClosed), errors.Is(r.sendErr, nats.ErrMaxPayload):
		return r.sendErr
	case r.sendErr != nil:
		timeout = 0
	}
	err := r.awaitFor(ctx, into, timeout)
	if !errors.Is(err, errSilence) {
		return err
	}
	if err := r.explainSilence(); !errors.Is(err, errUnknown) || r.sendErr != nil {
		return err
	}
	pinging, stop := context.WithTimeout(ctx, min(cmp.Or(r.link.patience, longestBacklog), longestBacklog))
	defer stop()
	err = r.awaitAnswer(ctx, into, r.link.afterBacklog(pinging))
	if errors.Is(err, errSilence) {
		r.checkDisk(ctx)
	}
	return err
}

// errSilence means that the time for an answer has passed.
var errSilence = fmt.Errorf("%w", errUnknown)

// afterBacklog returns a channel that is closed once what has been sent so far has had the time to
// be answered, or ctx has ended. A ping's answer shows that: it queues behind the same bytes, both ways.
func (s *link) afterBacklog(ctx context.Context) <-chan time.Time {
	passed := make(chan time.Time)
	go func() {
		defer close(passed)
		if began := time.Now(); s.conn.FlushWithContext(ctx) == nil {
			_ = sleep.For(ctx, min(time.Since(began)+answerGrace, firstTimeout))
		}
	}()
	return passed
}

// awaitFor first waits for nothing but the answer. That mostly comes at once, and all requests would contend for the other channels.
func (r *request) awaitFor(ctx context.Context, into answer, timeout time.Duration) error {
	timer := timers.Get().(*time.Timer)
	defer timers.Put(timer)
	defer timer.Stop()
	if ctx.Err() == nil && timeout > usualAnswer {
		timer.Reset(usualAnswer)
		select {
		case msg := <-r.answers:
			return r.read(msg, into)
		case <-timer.C:
			timeout -= usualAnswer
		}
	}
	timer.Reset(timeout)
	return r.awaitAnswer(ctx, into, timer.C)
}

func (r *request) read(msg *nats.Msg, into answer) error {
	if len(msg.Data) == 0 { // no responders, as while a leader is elected
		return errUnknown
	}
	if ack, isAck := into.(*stored); isAck && ack.readPlain(msg.Data) {
		return r.link.noteSpace(r.msg, nil)
	}
	if err := json.Unmarshal(msg.Data, into, jsonOptions); err != nil {
		return fmt.Errorf("the broker's answer makes no sense: %w", err)
	}
	return r.link.noteSpace(r.msg, into.take())
}

func (r *request) awaitAnswer(ctx context.Context, into answer, timeUp <-chan time.Time) error {
	select {
	case msg := <-r.answers:
		return r.read(msg, into)
	case <-timeUp:
		return errSilence
	case <-r.reconnected:
		return errUnknown
	case <-r.link.closed:
		return ErrClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// explainSilence finds a denied permission, which the broker reports to the connection and not to the request.
func (r *request) explainSilence() error {
	err := r.link.conn.LastError()
	// A server in the domain itself takes the domain out of the subject, and then checks it.
	mapped := strings.Replace(r.msg.Subject, r.link.apiPrefix, "$JS.API.", 1)
	switch {
	case !errors.Is(err, nats.ErrPermissionViolation):
	case strings.Contains(err.Error(), strconv.Quote(r.msg.Subject)), strings.Contains(err.Error(), strconv.Quote(mapped)):
		return fmt.Errorf("this NATS user may not do that: %w", err)
	case strings.Contains(err.Error(), strconv.Quote(r.link.replies.sub.Subject)):
		return fmt.Errorf("this NATS user may not get replies: set NATS_INBOX_PREFIX to a prefix that it may subscribe to: %w", err)
	}
	return errUnknown
}

// api calls JetStream's API.
func (s *link) api(ctx context.Context, subject string, body any, into answer) error {
	return s.apiPaced(ctx, subject, body, into, 0)
}

// apiPaced is api for an answer of about answerBytes.
func (s *link) apiPaced(ctx context.Context, subject string, body any, into answer, answerBytes int) (err error) {
	msg := &nats.Msg{Subject: s.apiPrefix + subject}
	if body != nil {
		if msg.Data, err = json.Marshal(body, jsonOptions); err != nil {
			return err
		}
	}
	r, err := s.sendPaced(ctx, msg, answerBytes)
	if err != nil {
		return err
	}
	return r.await(ctx, into)
}
