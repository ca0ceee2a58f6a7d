package httpcall

import (
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/retryafter"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// quotedBytes is how much of a refusal's body its error quotes.
	quotedBytes = 2048
	// refusalBytes is how much is read, so that a secret which spans the cut is still found.
	refusalBytes = 64 << 10
)

// Refusal classifies a response that is not a success. It quotes the start of the body, once
// clean has been through it.
func Refusal(response *http.Response, clean func(string) string) *protocol.Error {
	status := response.StatusCode
	e := &protocol.Error{
		Kind:       kindOf(status),
		Message:    Status(response),
		NoEffect:   status == http.StatusTooManyRequests && !followsAnAnswer(response),
		RetryAfter: retryafter.From(response.Header),
	}
	if status/100 == 3 { // its body and its Location often repeat the URL, keys and all
		e.Message += ": this redirect is not followed"
		return e
	}
	body, _ := io.ReadAll(io.LimitReader(response.Body, refusalBytes)) // the status is the answer
	quote := strings.TrimSpace(clean(Result(response, body).Content))
	if quote != "" {
		e.Message += ": " + shorten.Bytes(quote, quotedBytes, "...")
	}
	return e
}

// AsksToResend reports whether a status is a redirect that wants the same request made elsewhere.
// Servers also send the other redirects once they have done the work.
func AsksToResend(status int) bool {
	return status == http.StatusTemporaryRedirect || status == http.StatusPermanentRedirect
}

// followsAnAnswer reports whether a server may have acted on a request that redirected to response.
func followsAnAnswer(response *http.Response) bool {
	for response.Request != nil && response.Request.Response != nil {
		response = response.Request.Response
		if !AsksToResend(response.StatusCode) {
			return true
		}
	}
	return false
}

// Status is a response's status in standard words, such as "HTTP 404 Not Found".
func Status(response *http.Response) string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
}

func kindOf(status int) protocol.Kind {
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusRequestURITooLong, http.StatusUnprocessableEntity:
		return protocol.KindInvalidArgs
	case http.StatusUnauthorized, http.StatusForbidden:
		return protocol.KindDenied
	case http.StatusNotFound, http.StatusGone:
		return protocol.KindNotFound
	case http.StatusRequestTimeout, http.StatusGatewayTimeout:
		return protocol.KindTimeout
	case http.StatusTooManyRequests:
		return protocol.KindRateLimited
	case http.StatusNotImplemented, http.StatusHTTPVersionNotSupported:
		return protocol.KindFailed
	}
	if status >= 500 {
		return protocol.KindUnavailable
	}
	return protocol.KindFailed
}
