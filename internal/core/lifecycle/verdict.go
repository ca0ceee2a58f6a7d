package lifecycle

import "github.com/toolpool-dev/toolpool/pkg/protocol"

// CutShort reports whether an error leaves open how far the tool got.
func CutShort(err *protocol.Error) bool {
	return err.Kind == protocol.KindTimeout || err.Kind == protocol.KindUnavailable || err.Kind == protocol.KindCancelled
}

// Failed returns the event for a try that ended with err. It holds the one rule for every kind of tool:
// a side effect may be tried again only if err says that it had no effect, and if it was cut short
// without that, its outcome is unknown.
func Failed(try int, effect protocol.Effect, err *protocol.Error) protocol.Event {
	repeatable := effect.Repeatable() || err.NoEffect
	if !repeatable && CutShort(err) {
		err = Unknown(err)
	}
	return protocol.Event{Type: protocol.EventFailed, Try: try, Error: err, Repeatable: repeatable}
}

// Verdict is the error of a call that cause ends after the event last. It never hides that a side
// effect may have happened.
func Verdict(last protocol.Event, cause *protocol.Error) *protocol.Error {
	switch {
	case (last.UnderWay() || last.Type == protocol.EventParked) && !last.Effect.Repeatable():
		return Unknown(cause)
	case last.Type == protocol.EventFailed && !last.Repeatable:
		return last.Error
	}
	return cause
}

// Overrule returns the error that must replace a result from a worker's middleware, or nil if that
// result, whose own error is given, hides no side effect. The middleware may reword an unknown
// outcome, but the result is then made anew, with the warning that a model must see.
func Overrule(last protocol.Event, given *protocol.Error) *protocol.Error {
	switch unknown := last.Type == protocol.EventFailed && last.Error.Kind == protocol.KindOutcomeUnknown; {
	case unknown && given != nil && given.Kind == protocol.KindOutcomeUnknown:
		return given
	case unknown:
		return last.Error
	case given != nil && CutShort(given) && Verdict(last, given).Kind != given.Kind:
		return Verdict(last, given)
	}
	return nil
}

// Unknown is the error of a side-effect try that cause cut short.
func Unknown(cause *protocol.Error) *protocol.Error {
	return &protocol.Error{Kind: protocol.KindOutcomeUnknown, Message: cause.Message, Detail: cause.Detail, Cause: cause.Cause}
}

// MayHaveActed reports whether a call's error, which may be nil, leaves it open or shows that the tool did its work.
func MayHaveActed(err *protocol.Error, effect protocol.Effect) bool {
	return err != nil && (err.Kind == protocol.KindOutcomeUnknown || err.Kind == protocol.KindBadOutput && !effect.Repeatable())
}
