package tools

import (
	"errors"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// NoEffect says "nothing happened, try again": even a tool with side effects may then be retried.
// An error that has a kind keeps it, and the kind decides whether it is retried; any other
// becomes unavailable, which is. NoEffect(nil) is nil.
func NoEffect(err error) error {
	if err == nil {
		return nil
	}
	e := protocol.Classify(err)
	if _, hasKind := errors.AsType[*protocol.Error](err); !hasKind && e.Kind == protocol.KindFailed {
		e.Kind = protocol.KindUnavailable
	}
	e.NoEffect = true
	return e
}

// RateLimited says that a service turned the try away, with no effect, and that the next must
// wait at least for after. The cause, err, may be nil.
func RateLimited(after time.Duration, err error) error {
	if err == nil {
		err = errors.New("too many requests")
	}
	e := protocol.Classify(err)
	e.Kind, e.NoEffect, e.RetryAfter = protocol.KindRateLimited, true, after
	return e
}

func invalidArgs(err error) error {
	return NoEffect(protocol.Errorf(protocol.KindInvalidArgs, "%w", err))
}
