package protocol

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"time"
)

// Kind classifies a failure.
type Kind string

// The kinds of failure.
const (
	KindInvalidArgs    Kind = "invalid_args"
	KindUnknownTool    Kind = "unknown_tool"
	KindDenied         Kind = "denied"
	KindNotFound       Kind = "not_found"
	KindTimeout        Kind = "timeout"
	KindRateLimited    Kind = "rate_limited"
	KindUnavailable    Kind = "unavailable"
	KindBadOutput      Kind = "bad_output"
	KindFailed         Kind = "failed"
	KindCancelled      Kind = "cancelled"
	KindOutcomeUnknown Kind = "outcome_unknown"
	KindSessionLost    Kind = "session_lost"
)

// Kinds lists every kind of failure.
func Kinds() []Kind {
	return []Kind{
		KindInvalidArgs, KindUnknownTool, KindDenied, KindNotFound, KindTimeout, KindRateLimited,
		KindUnavailable, KindBadOutput, KindFailed, KindCancelled, KindOutcomeUnknown, KindSessionLost,
	}
}

// phrase completes a sentence that starts with a tool's name.
func (k Kind) phrase() string {
	switch k {
	case KindInvalidArgs:
		return "was given invalid arguments"
	case KindUnknownTool:
		return "is not a known tool"
	case KindDenied:
		return "was denied"
	case KindNotFound:
		return "found nothing"
	case KindTimeout:
		return "timed out"
	case KindRateLimited:
		return "was rate limited"
	case KindUnavailable:
		return "was unavailable"
	case KindBadOutput:
		return "ran, but gave unusable output"
	case KindCancelled:
		return "was cancelled"
	case KindOutcomeUnknown:
		return "has an unknown outcome"
	case KindSessionLost:
		return "has lost its session"
	default:
		return "failed"
	}
}

// Error is a classified failure. A tool returns one, wrapped or not, to steer retries.
type Error struct {
	Kind    Kind   `json:"kind"`
	Message string `json:"message"`
	// NoEffect says that the try changed nothing, so even a tool with side effects may run again.
	NoEffect bool `json:"no_effect,omitempty"`
	// RetryAfter is the least wait before another try.
	RetryAfter time.Duration `json:"retry_after_ns,omitempty"`
	// Detail, such as a panic's stack, goes to the log and the history but never to a model.
	Detail string `json:"detail,omitempty"`
	// Cause is the Go error behind this one. It is not stored.
	Cause error `json:"-"`
}

// Errorf returns an error of the given kind. The format is that of fmt.Errorf.
func Errorf(kind Kind, format string, a ...any) *Error {
	cause := fmt.Errorf(format, a...)
	return &Error{Kind: kind, Message: withoutURLSecrets(cause.Error(), cause), Cause: cause}
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.Cause }

// Classify returns a copy of the Error in err's chain, or else classifies err itself.
// Network errors are timeouts or unavailable, and the rest are failed. It never infers NoEffect:
// a failed dial says nothing of what the tool did before it.
func Classify(err error) *Error {
	var e Error
	if known, ok := errors.AsType[*Error](err); ok {
		e = *known
		e.Kind = cmp.Or(e.Kind, KindFailed)
	} else {
		e.Kind = kindOf(err)
	}
	e.Message, e.Cause = withoutURLSecrets(err.Error(), err), err
	return &e
}

func kindOf(err error) Kind {
	op, isNetwork := errors.AsType[*net.OpError](err)
	_, isLookup := errors.AsType[*net.DNSError](err)
	_, isRequest := errors.AsType[*url.Error](err)
	slow, _ := errors.AsType[net.Error](err)
	switch {
	case isLookup, isNetwork && op.Op == "dial":
		return KindUnavailable
	case errors.Is(err, context.DeadlineExceeded), slow != nil && slow.Timeout():
		return KindTimeout
	case errors.Is(err, context.Canceled):
		return KindCancelled
	case isNetwork, errors.Is(err, io.ErrUnexpectedEOF), isRequest && errors.Is(err, io.EOF):
		return KindUnavailable
	}
	return KindFailed
}

// withoutURLSecrets returns text with the URL of each failed request within errs cut down to its
// host: paths and queries often hold keys.
func withoutURLSecrets(text string, errs ...error) string {
	for _, err := range errs {
		switch err := err.(type) { //nolint:errorlint // errors.As finds only the first request
		case *url.Error:
			host := "the URL"
			if u, parseErr := url.Parse(err.URL); parseErr == nil {
				host = u.Scheme + "://" + u.Host
			}
			text = withoutURLSecrets(strings.ReplaceAll(text, strconv.Quote(err.URL), host), err.Err)
		case interface{ Unwrap() error }:
			text = withoutURLSecrets(text, err.Unwrap())
		case interface{ Unwrap() []error }:
			text = withoutURLSecrets(text, err.Unwrap()...)
		}
	}
	return text
}
