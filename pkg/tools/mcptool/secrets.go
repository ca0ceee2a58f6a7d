package mcptool

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/httpcall"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// secretMethod is the request with which a server on stdio asks for a secret of a running call's scope.
	secretMethod = "toolpool/secret"
	// unsetSecret is what the server that only lists the tools gets for a missing secret. Many will not start with an empty key.
	unsetSecret = "unset"
)

// address is how one connection reaches the server, with its secrets filled in.
type address struct {
	command      []string
	url          string
	env, headers map[string]string
}

// namesSecrets reports whether the server's address has a secret to fill in.
func (s Server) namesSecrets() bool {
	texts := slices.Concat(s.Command, []string{s.URL}, slices.Collect(maps.Values(s.Env)), slices.Collect(maps.Values(s.Headers)))
	return s.ScopeSecrets && slices.ContainsFunc(texts, holdsSecret)
}

func holdsSecret(text string) bool {
	template, err := placeholder.ParseSecrets(text)
	return err != nil || template.NamesSecret()
}

func (s Server) validateSecrets() error {
	if !s.namesSecrets() {
		return nil
	}
	_, afterScheme, _ := strings.Cut(s.URL, "://")
	host, _, _ := strings.Cut(strings.ReplaceAll(afterScheme, "?", "/"), "/")
	switch {
	case s.Session == "":
		return errors.New(`all scopes share a server that has no session, so it cannot have {{secret.NAME}}: ` +
			`add session: "{{call.scope}}" for a server for each scope, or write ${NAME} for a key that they share`)
	case len(s.Command) > 0 && holdsSecret(s.Command[0]):
		return errors.New("the program's name cannot hold a secret")
	case holdsSecret(host):
		return errors.New("the URL can hold a secret only after its host and a / or ?")
	}
	_, err := s.address(func(string) (string, error) { return unsetSecret, nil })
	return err
}

// address fills in the secrets that get gives.
func (s Server) address(get func(name string) (string, error)) (*address, error) {
	a := &address{command: slices.Clone(s.Command), url: s.URL, env: maps.Clone(s.Env), headers: maps.Clone(s.Headers)}
	if !s.ScopeSecrets {
		return a, nil
	}
	var failure error
	fill := func(text string, escape placeholder.Escape) string {
		var template placeholder.Template
		if failure == nil {
			template, failure = placeholder.ParseSecrets(text)
		}
		if failure == nil {
			text, failure = template.Expand(placeholder.Values{}.WithSecrets(get), escape)
		}
		return text
	}
	for i, word := range a.command {
		a.command[i] = fill(word, placeholder.Plain)
		if failure == nil && strings.HasPrefix(a.command[i], "-") && !strings.HasPrefix(word, "-") && !slices.Contains(s.Command[:i], "--") {
			failure = protocol.Errorf(protocol.KindFailed, "a secret starts with a dash, which the server would take for an option: pass it in env, or as --name=VALUE")
		}
	}
	for name, value := range a.env {
		a.env[name] = fill(value, placeholder.Plain)
	}
	for name, value := range a.headers {
		a.headers[name] = fill(value, func(v placeholder.Value) (string, error) { return v.Text, httpcall.CheckHeader(name, v.Text) })
	}
	a.url = fill(a.url, func(v placeholder.Value) (string, error) {
		if strings.Trim(v.Text, ".") == "" {
			return "", fmt.Errorf("%s: cannot be only dots in a URL", v.Name)
		}
		return strings.ReplaceAll(url.QueryEscape(v.Text), "+", "%20"), nil
	})
	return a, failure
}

// addressForCall has the secrets of the call's scope. Nothing has been sent yet, so a failure had no effect.
func (m *mount) addressForCall(ctx context.Context) (*address, error) {
	a, err := m.address(func(name string) (string, error) { return tools.Secret(ctx, name) })
	return a, tools.NoEffect(err)
}

// addressListing gives the server that lists the tools its address. No call runs there, so it has the secrets of no scope.
// It goes without a header whose secret is missing, as a server may list its tools to anyone and yet refuse a wrong key.
func (m *mount) addressListing() (missing []string, _ error) {
	keeper := secrets.NewKeeper(m.ListingSecrets, "", true)
	keeper.Share(&m.remote.given)
	a, err := m.address(func(name string) (string, error) {
		value, err := keeper.Get(m.life, name)
		if err != nil { // a command may well fail when it is given no scope
			missing = append(missing, name)
			return unsetSecret, nil
		}
		return value, nil
	})
	if err != nil {
		return nil, err
	}
	slices.Sort(missing)
	maps.DeleteFunc(a.headers, func(header, _ string) bool {
		template, _ := placeholder.ParseSecrets(m.Headers[header]) // address has read it
		return slices.ContainsFunc(template.SecretNames(), func(name string) bool { return slices.Contains(missing, name) })
	})
	m.remote.address.Store(a)
	return slices.Compact(missing), nil
}

// hide is for what the server says outside any one call, so it knows the secrets of every scope.
func (r *remote) hide(text string) string { return r.mount.hide(r.given.Known().Diagnostic(text)) }

// answerSecret answers a secretMethod request. It names its call by the progress token, which no other call knows.
func (m *mount) answerSecret(request *jsonrpc.Request) *jsonrpc.Response {
	var value string
	err := errors.New("its call is not running")
	if running, ok := m.reporters.Load(gjson.GetBytes(request.Params, "progressToken").Str); ok {
		value, err = tools.Secret(running.(context.Context), gjson.GetBytes(request.Params, "name").Str)
	}
	answer := map[string]any{"value": value}
	if err != nil {
		answer = map[string]any{"failure": protocol.Classify(err)}
	}
	result, _ := json.Marshal(answer) // strings always encode
	return &jsonrpc.Response{ID: request.ID, Result: result}
}
