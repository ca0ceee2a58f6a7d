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

// JetStream's error codes.
const (
	codeNotReady      = 10008
	codeNoConsumer    = 10014
	codeNoResources   = 10023
	codeNoMessage     = 10037
	codeStreamExists  = 10058
	codeNoStream      = 10059
	codeLostWrite     = 10071
	codeStoreFailed   = 10077
	codeStreamOffline = 10118
	codeQueueExists   = 10148
	codeWriteInFlight = 10164 // another write to the subject is being replicated: not yet a loss
	codeTooManyWrites = 10167
	codeAccountFull   = 10002
)

const (
	firstTimeout   = 2 * time.Second
	longestTimeout = 8 * time.Second
	firstPause     = 2 * time.Millisecond
	longestPause   = 500 * time.Millisecond
)

// errUnknown means that a request may or may not have been carried out.
var errUnknown = errors.New("no answer")

// refusal is an error that the broker answered with.
type refusal struct {
	Code        int    `json:"err_code"`
	Description string `json:"description"`
}

func (r *refusal) Error() string { return "the broker says: " + r.Description }

func (r *refusal) Is(target error) bool {
	switch r.Code {
	case codeLostWrite:
		return target == ErrLost
	case codeNoMessage, codeNoConsumer, codeNoStream:
		return target == ErrNotFound
	case codeStoreFailed, codeNoResources, codeAccountFull:
		closing := strings.Contains(r.Description, "closed")
		return closing && target == errUnknown || !closing && target == ErrFull
	case codeNotReady, codeStreamOffline, codeWriteInFlight, codeTooManyWrites:
		return target == errUnknown
	}
	return false
}

func refused(err error, code int) bool {
	r, ok := errors.AsType[*refusal](err)
	return ok && r.Code == code
}

// status is the part that every answer has.
type status struct {
	Error *refusal `json:"error"`
}

// take returns the answer's error and clears it, as the next answer is decoded into the same value.
func (s *status) take() error {
	refusal := s.Error
	if s.Error = nil; refusal == nil {
		return nil
	}
	return refusal
}

type answer interface{ take() error }

// request is a message that has been sent, and whose answer must be awaited.
type request struct {
	store   *Store
	msg     *nats.Msg
	answers <-chan *nats.Msg

	sendErr     error
	reconnected <-chan struct{}
	resent      bool
}

func (s *Store) send(msg *nats.Msg) *request {
	r := &request{store: s, msg: msg}
	msg.Reply, r.answers = s.replies.expect()
	r.publish()
	return r
}

func (r *request) publish() {
	r.reconnected = r.store.Reconnected()
	r.sendErr = r.store.conn.PublishMsg(r.msg)
}

// await decodes the answer, sending the request again for as long as its fate is unknown.
func (r *request) await(ctx context.Context, into answer) error {
	defer r.store.replies.forget(r.msg.Reply)
	start, timeout, pause := time.Now(), firstTimeout, firstPause
	for {
		err := r.awaitOnce(ctx, into, timeout)
		if !errors.Is(err, errUnknown) {
			return err
		}
		// One resend is always made: the time may have passed with this process suspended.
		if patience := r.store.patience; r.resent && patience > 0 && time.Since(start) > patience {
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
		return into.take()
	case <-timer.C:
		return r.explainSilence()
	case <-r.reconnected:
		return errUnknown
	case <-r.store.closed:
		return nats.ErrConnectionClosed
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// explainSilence finds a denied permission, which the broker reports to the connection and not to the request.
func (r *request) explainSilence() error {
	err := r.store.conn.LastError()
	if errors.Is(err, nats.ErrPermissionViolation) {
		for _, subject := range []string{r.msg.Subject, r.store.replies.sub.Subject} {
			if strings.Contains(err.Error(), strconv.Quote(subject)) {
				return fmt.Errorf("this NATS user may not do that: %w", err)
			}
		}
	}
	return errUnknown
}

// api calls JetStream's API.
func (s *Store) api(ctx context.Context, subject string, body any, into answer) (err error) {
	msg := &nats.Msg{Subject: "$JS.API." + subject}
	if body != nil {
		if msg.Data, err = json.Marshal(body, jsonOptions); err != nil {
			return err
		}
	}
	return s.send(msg).await(ctx, into)
}
