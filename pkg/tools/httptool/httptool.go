// Package httptool makes a tool of an HTTP endpoint.
//
// Arguments are escaped for the place where they land: path, query, header or body. A status
// becomes a kind of error, and the request of a tool with side effects is sent once for each try.
package httptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"sync/atomic"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// Endpoint says what to send. The URL after its host, the values of Headers and the strings in
// Body may hold the placeholders {{argument}}, {{call.run}}, {{call.callback}}, {{call.scope}} and {{call.meta.KEY}}.
// A query pair, header or body value whose argument is absent is left out.
type Endpoint struct {
	// Method defaults to GET, or to POST if there is a Body.
	Method  string
	URL     string
	Headers map[string]string
	// Body is JSON, in which a string that is just one placeholder stands for that value, whatever
	// its type. Without it, POST, PUT and PATCH send the arguments that no placeholder names.
	// It is sent as a form if the Content-Type in Headers says so.
	Body json.RawMessage
	// Secrets are hidden wherever an error quotes the server. An error shows no more of the URL than its host.
	Secrets []string
	// MaxOutputBytes bounds the response. It defaults to protocol.DefaultMaxBodyBytes.
	MaxOutputBytes int
	// ScopeSecrets makes {{secret.NAME}} a secret of the call's scope, as from [tools.Secret]. Otherwise it names an argument.
	ScopeSecrets bool
}

// New returns a tool that sends one request for each try. If spec has no Parameters, the arguments
// that placeholders name are required. The effect that spec and options give decides whether
// connections are reused and redirects followed, so do not make it stricter afterwards.
// A mistake in its definition shows in [tools.Tool.Err].
func New(spec protocol.ToolSpec, endpoint Endpoint, opts ...tools.Option) *tools.Tool {
	if endpoint.MaxOutputBytes < 0 {
		return tools.Invalid(spec.Name, errors.New("the limit on a response cannot be negative"))
	}
	request, err := parseRequest(endpoint)
	if err != nil {
		return tools.Invalid(spec.Name, err)
	}
	if spec.Parameters, err = placeholder.Parameters(spec.Parameters, request.templates()...); err != nil {
		return tools.Invalid(spec.Name, err)
	}
	spec.CachePerRun = spec.CachePerRun || placeholder.NameRun(request.templates()...)
	c := &caller{request: request, hide: secrets.Hider(endpoint.Secrets), maxOutput: cmp.Or(endpoint.MaxOutputBytes, protocol.DefaultMaxBodyBytes)}
	tool := tools.Raw(spec, c.invoke, opts...)
	if err := placeholder.CheckCallback(tool.Spec().Callback, request.templates()...); err != nil {
		return tools.Invalid(spec.Name, err)
	}
	c.effect = tool.Spec().Effect
	c.client = newClient(c.effect.Repeatable())
	return tool
}

// newClient follows no redirect of a side effect: the second answer would be taken for the first's.
func newClient(repeatable bool) *http.Client {
	return &http.Client{
		Transport: httpcall.NewTransport(repeatable),
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			safeToFollow := next.Method == via[0].Method || next.Response.StatusCode == http.StatusSeeOther
			if repeatable && safeToFollow && httpcall.StaysAtOrigin(next, via) {
				return nil
			}
			return http.ErrUseLastResponse
		},
	}
}

type caller struct {
	request   *request
	effect    protocol.Effect
	client    *http.Client
	hide      func(string) string
	maxOutput int
}

func (c *caller) invoke(ctx context.Context, args json.RawMessage) (protocol.Result, error) {
	var sent atomic.Bool
	request, err := c.request.fill(httpcall.Watch(ctx, &sent), args)
	if placeholder.IsAbsent(err) { // from the path or the whole body, which cannot be left out
		err = protocol.Errorf(protocol.KindInvalidArgs, "%w", err)
	}
	if err != nil {
		return protocol.Result{}, tools.NoEffect(protocol.Classify(err))
	}
	response, err := c.client.Do(request)
	if err != nil {
		e := httpcall.Unanswered(err, sent.Load())
		e.Message = c.hide(e.Message)
		return protocol.Result{}, e
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusSeeOther && request.Method != http.MethodGet { // "done, and the outcome is over there"
		return protocol.Result{Content: httpcall.Status(response)}, nil
	}
	if response.StatusCode/100 != 2 {
		return protocol.Result{}, c.refusal(request, response)
	}
	body, err := c.readBody(response)
	switch {
	case err != nil:
		return protocol.Result{}, err
	case len(body) == 0:
		return protocol.Result{Content: httpcall.Status(response)}, nil
	}
	return httpcall.Result(response, body), nil
}
