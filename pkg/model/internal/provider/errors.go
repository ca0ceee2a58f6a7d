package provider

import (
	"bufio"
	"cmp"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/retryafter"
	"github.com/toolpool-dev/toolpool/pkg/model"
)

// The ways in which a stream can fail to hold a whole turn.
var (
	ErrUnfinished = errors.New("the stream ended before the turn did")
	ErrTooLong    = errors.New("the answer was cut off at the token limit: raise the limit, shorten the conversation or ask for less")
	ErrFiltered   = errors.New("the provider stopped the answer under its content policy: reword the request")

	errStalled = errors.New("stalled")
	errNotJSON = errors.New("an event in the stream is not JSON")
	errNoCall  = errors.New("the model cannot be forced to call a tool, and made no such call when asked to: try again, or leave the choice to it")
)

// Servers share no codes for these, so they are known by their wording.
var (
	aboutAPI     = regexp.MustCompile(`(?i)use /v1/responses|only supported in v1/responses|Function tools .* in /v1/chat/completions`)
	aboutPolicy  = regexp.MustCompile(`"(invalid_prompt|bio_policy|\w+_policy_violation)"`)
	aboutContext = regexp.MustCompile(`(?i)context[ _](length|size|window|limit)|(prompt|input) (is )?too long|input token count|maximum prompt length|exceeded model token limit`)
	aboutCredit  = regexp.MustCompile(`(?i)insufficient_quota|credit balance|billing_error|spend_limit_reached`)
	aboutKey     = regexp.MustCompile(`(?i)invalid_api_key|authentication_error|API key not valid`)
	aboutModel   = regexp.MustCompile(`(?i)model_not_found|not a valid model|invalid[ _]model|unknown model`)
)

// Refusal is a server's error, in place of a stream or, with no Status, within one.
type Refusal struct {
	Status int
	Header http.Header
	Body   []byte
}

func (r *Refusal) Error() string { return fmt.Sprintf("the server refused with status %d", r.Status) }

// explain turns any failure into one that names the cause and what to try.
func (e Endpoint) explain(err error) *model.Error {
	if request, ok := errors.AsType[*url.Error](err); ok {
		err = request.Err
	}
	out := &model.Error{Cause: err}
	refusal, refused := errors.AsType[*Refusal](err)
	known, isKnown := errors.AsType[*model.Error](err)
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, endless := errors.AsType[*http.MaxBytesError](err)
	switch {
	case isKnown:
		out = known
	case refused:
		out = e.explainRefusal(refusal)
	case errors.Is(err, ErrTooLong), errors.Is(err, ErrFiltered):
		out.Message = err.Error()
	case errors.Is(err, errNoCall):
		out.Message, out.Temporary = err.Error(), true
	case errors.Is(err, bufio.ErrTooLong):
		out.Message = fmt.Sprintf("one event in the stream passed the limit of %d MiB: set a token limit", maxEventBytes>>20)
	case endless:
		out.Message = fmt.Sprintf("the stream passed the limit of %d MiB: set a token limit", maxStreamBytes>>20)
	case untrusted, errors.Is(err, http.ErrSchemeMismatch):
		out.Message = fmt.Sprintf("no secure connection to %s: check the base URL and its certificate (%v)", e.BaseURL, err)
	case errors.Is(err, errStalled):
		out.Message, out.Temporary = fmt.Sprintf("%s sent nothing for %v: try again", e.BaseURL, e.Stall), true
	default:
		out.Message = fmt.Sprintf("no whole answer from %s: check that the server is up, and try again (%s)", e.BaseURL, e.quote(err.Error()))
		out.Temporary = true
	}
	out.Model = e.Name()
	return out
}

// explainRefusal never keeps the refusal as the Cause, as its body may hold the key.
func (e Endpoint) explainRefusal(r *Refusal) *model.Error {
	out := &model.Error{Status: r.Status}
	said := e.quote(errorMessage(r.Body))
	switch status := r.Status; {
	case status == http.StatusUnauthorized, aboutKey.Match(r.Body):
		out.Message, said = "the API key is missing or was refused: check "+e.variable("API_KEY"), "" // servers echo part of it
	case status == http.StatusPaymentRequired, aboutCredit.Match(r.Body):
		out.Message = "the account is out of credit: check its billing"
	case status == http.StatusTooManyRequests:
		out.Message, out.Temporary = "the rate limit was reached: wait and try again", true
	case status == http.StatusRequestEntityTooLarge, aboutContext.Match(r.Body):
		out.Cause = model.ErrContextTooLong
		out.Message = out.Cause.Error() + ": summarize it, clear old tool results, start a new thread or use a larger model"
	case aboutAPI.Match(r.Body):
		out.Message = `this model needs the Responses API: set the model's API to "responses"`
	case aboutPolicy.Match(r.Body):
		out.Message = ErrFiltered.Error()
	case status == http.StatusForbidden:
		out.Message = "access was denied: check that the key in " + e.variable("API_KEY") + " may use this model"
	case status == http.StatusNotFound, aboutModel.Match(r.Body):
		out.Message = fmt.Sprintf("%s does not know the model %q: check its name, the base URL and the API", e.BaseURL, e.Model)
	case status == 0, status == http.StatusRequestTimeout, status == http.StatusConflict, status >= 500:
		out.Message, out.Temporary = "the server failed: try again", true
	case status < 400:
		out.Message = e.BaseURL + " did not answer with a stream of events: check the base URL"
	default:
		out.Message = "the server refused the request"
	}
	if out.Temporary {
		out.RetryAfter = retryafter.From(r.Header)
	}
	if r.Status != 0 {
		said = strings.TrimSuffix(fmt.Sprintf("status %d: %s", r.Status, said), ": ")
	}
	if said != "" {
		out.Message += " (" + said + ")"
	}
	return out
}

// errorMessage finds the message in the shapes that servers give to errors.
func errorMessage(body []byte) string {
	var found string
	for _, node := range gjson.GetManyBytes(body, "error.message", "0.error.message", "error", "message", "detail") {
		found = cmp.Or(found, node.Str)
	}
	return cmp.Or(found, string(body))
}

// quote makes a server's text fit for an error: one short line, without the key.
func (e Endpoint) quote(text string) string {
	if e.Key != "" {
		text = strings.ReplaceAll(text, e.Key, "[key]")
	}
	words := strings.FieldsFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	return fmt.Sprintf("%.400s", strings.Join(words, " "))
}
