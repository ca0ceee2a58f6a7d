package httptool

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// request is an Endpoint with its templates parsed.
type request struct {
	method  string
	address address
	headers map[string]placeholder.Template
	body    *bodyTemplate // nil without a Body
}

func parseRequest(endpoint Endpoint) (r *request, err error) {
	parser := placeholder.Parser{Secrets: endpoint.ScopeSecrets}
	r = &request{method: strings.ToUpper(endpoint.Method), headers: map[string]placeholder.Template{}}
	if len(endpoint.Body) > 0 {
		r.method = cmp.Or(r.method, http.MethodPost)
		if r.body, err = parseBody(parser, endpoint.Body); err != nil {
			return nil, err
		}
	}
	r.method = cmp.Or(r.method, http.MethodGet)
	if !httpguts.ValidHeaderFieldName(r.method) {
		return nil, errors.New("the method must be one word, such as GET or POST")
	}
	if r.address, err = parseAddress(parser, endpoint.URL); err != nil {
		return nil, err
	}
	for name, value := range endpoint.Headers {
		template, err := parser.Parse(value)
		if err != nil {
			return nil, err
		}
		if err := httpcall.CheckHeader(name, template.Fixed()); err != nil {
			return nil, err
		}
		name = http.CanonicalHeaderKey(name)
		if _, repeated := r.headers[name]; repeated {
			return nil, fmt.Errorf("the header %s is set twice", name)
		}
		r.headers[name] = template
	}
	return r, nil
}

func (r *request) templates() []placeholder.Template {
	all := slices.AppendSeq(append([]placeholder.Template{r.address.path}, r.address.query...), maps.Values(r.headers))
	if r.body != nil {
		all = append(all, r.body.templates...)
	}
	return all
}

func (r *request) fill(ctx context.Context, args json.RawMessage) (*http.Request, error) {
	call := tools.CallFrom(ctx).Call
	values, err := placeholder.NewValues(args, call)
	if err != nil {
		return nil, err
	}
	values = values.WithCallback(tools.CallbackToken(ctx)).WithSecrets(func(name string) (string, error) {
		value, err := tools.Secret(ctx, name)
		return value, tools.NoEffect(err)
	})
	url, err := r.address.fill(values)
	if err != nil {
		return nil, err
	}
	header := http.Header{"User-Agent": {httpcall.UserAgent}, "Idempotency-Key": {call.IdempotencyKey()}}
	for name, value := range tracing.Context(ctx) {
		header.Set(name, value)
	}
	for name, template := range r.headers {
		if value, err := template.Expand(values, inHeader); err == nil {
			header.Set(name, value)
		} else if !placeholder.IsAbsent(err) {
			return nil, err
		}
	}
	body, err := r.fillBody(values, args, header)
	if err != nil {
		return nil, err
	}
	filled, err := http.NewRequestWithContext(ctx, r.method, url, bytes.NewReader(body))
	if err != nil {
		return nil, protocol.Errorf(protocol.KindInvalidArgs, "the arguments do not make a valid URL")
	}
	filled.Header, filled.Host = header, cmp.Or(header.Get("Host"), filled.Host)
	return filled, nil
}

func inHeader(value placeholder.Value) (string, error) {
	if !httpguts.ValidHeaderFieldValue(value.Text) {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "%s: cannot hold a line break or another control character", value.Name)
	}
	return value.Text, nil
}
