package httptool

import (
	"net/http"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// refusal classifies a response that is not a success, so that it never hides a write that was made.
func (c *caller) refusal(request *http.Request, response *http.Response) *protocol.Error {
	known := secrets.From(request.Context()).Known()
	e := httpcall.Refusal(response, func(body string) string { return c.hide(known.Diagnostic(body)) }) // before it is cut
	mayMeanDone := response.StatusCode/100 == 3 && !httpcall.AsksToResend(response.StatusCode)
	if mayMeanDone && !c.effect.Repeatable() {
		e.Kind = protocol.KindOutcomeUnknown
	}
	if c.effect != protocol.ReadOnly && response.Request.Method != request.Method { // it followed a 303
		e.Message = "the request was accepted, but reading its outcome gave " + e.Message
		if e.Kind == protocol.KindInvalidArgs || e.Kind == protocol.KindDenied || e.Kind == protocol.KindNotFound {
			e.Kind = protocol.KindFailed
		}
	}
	return e
}

// readBody reads a success. A server that gave no length may still be at work when the limit
// makes the tool hang up, so that cuts a side effect short.
func (c *caller) readBody(response *http.Response) ([]byte, error) {
	body, err := httpcall.ReadBody(response, c.maxOutput)
	if err != nil && response.ContentLength < 0 && !c.effect.Repeatable() && protocol.Classify(err).Kind == protocol.KindBadOutput {
		return nil, protocol.Errorf(protocol.KindOutcomeUnknown,
			"the answer (%s) passed the limit of %d bytes, and was cut off", httpcall.Status(response), c.maxOutput)
	}
	return body, err
}
