package store

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
)

const (
	firstTimeout   = 2 * time.Second
	longestTimeout = 8 * time.Second
	firstPause     = 2 * time.Millisecond
	longestPause   = 500 * time.Millisecond
)

// request is a message that has been sent, and whose answer must be awaited.
type request struct {
	link    *link
	msg     *nats.Msg
	answers <-chan *nats.Msg

	sendErr     error
	reconnected <-chan struct{}
	resent      bool
}

func (s *link) send(msg *nats.Msg) *request {
	r := &request{link: s, msg: msg}
	msg.Reply, r.answers = s.replies.expect()
	r.publish()
	return r
}

func (r *request) publish() {
	r.reconnected = r.link.Reconnected()
	r.sendErr = r.link.conn.PublishMsg(r.msg)
}

// await decodes the answer, sending the request again for as long as its fate is unknown.
func (r *request) await(ctx context.Context, into answer) error {
	defer r.link.replies.forget(r.msg.Reply)
	start, timeout, pause := time.Now(), firstTimeout, firstPause
	for {
		err := r.awaitOnce(ctx, into, timeout)
		if !r.worthResending(err) {
			return err
		}
		if refused(err, codeNoStream) {
			// Make the pool again, if the broker really has lost it.
			if _, err := r.link.store.Config.Read(ctx); errors.Is(err, errUnfit) {
				return err
			}
		}
		// One resend is always made: the time may have passed with this process suspended.
		if patience := r.link.patience; r.resent && patience > 0 && time.Since(start) > patience {
			return fmt.Errorf("%w after %s: check that it is running, with enough nodes up", ErrUnreachable, patience)
		}
		select {
		case <-time.After(pause):
		case <-r.reconnected:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
		timeout, pause = min(timeout+time.Second, longestTimeout), min(2*pause, longestPause)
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
	case refused(err, codeNoStream):
		return !strings.HasSuffix(r.msg.Subject, s.name(config))
	}
	return errors.Is(err, errUnknown)
}

func (r *request) awaitOnce(ctx context.Context, into answer, timeout time.Duration) error {
	switch {
	case errors.Is(r.sendErr, nats.ErrConnectionClosed), errors.Is(r.sendErr, nats.ErrMaxPayload):
		return r.sendErr
	case r.sendErr != nil:
		timeout = 0
	}
	timer := time.NewTimer(timeout)
	defer timer.Stop()
	select {
	case msg := <-r.answers:
		if len(msg.Data) == 0 { // no responders, as while a leader is elected
			return errUnknown
		}
		if err := json.Unmarshal(msg.Data, into, jsonOptions); err != nil {
			return fmt.Errorf("the broker's answer makes no sense: %w", err)
		}
		return r.link.noteSpace(r.msg, into.take())
	case <-timer.C:
		return r.explainSilence()
	case <-r.reconnected:
		return errUnknown
	case <-r.link.closed:
		return nats.ErrConnectionClosed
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
func (s *link) api(ctx context.Context, subject string, body any, into answer) (err error) {
	msg := &nats.Msg{Subject: s.apiPrefix + subject}
	if body != nil {
		if msg.Data, err = json.Marshal(body, jsonOptions); err != nil {
			return err
		}
	}
	return s.send(msg).await(ctx, into)
}
