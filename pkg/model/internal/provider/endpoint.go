// Package provider holds what the providers' APIs share: their settings, a request that strict
// servers accept, the stream of events, and errors that name the cause.
package provider

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"
	"unicode"
)

// Endpoint is one model on one server.
type Endpoint struct {
	Provider, Model string
	BaseURL, Key    string
	Stall           time.Duration
	Client          *http.Client
	NoImages        bool
	// Extra is laid over the fields of every request.
	Extra Object

	// refused remembers the features that the server has refused, and that no later request uses.
	refused *sync.Map
}

// Name is "provider:model".
func (e Endpoint) Name() string { return e.Provider + ":" + e.Model }

// WithDefaults fills in e from the provider's variables and checks it. home is the provider's own
// server, the only one that is known to need a key.
func (e Endpoint) WithDefaults(home string) (Endpoint, error) {
	e.Key = strings.TrimSpace(cmp.Or(e.Key, os.Getenv(e.variable("API_KEY"))))
	e.BaseURL = strings.TrimRight(strings.TrimSpace(cmp.Or(e.BaseURL, os.Getenv(e.variable("BASE_URL")), home)), "/")
	e.Stall = cmp.Or(e.Stall, 5*time.Minute)
	client := *cmp.Or(e.Client, http.DefaultClient)
	client.CheckRedirect = func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse } // the key would follow
	e.Client, e.Extra, e.refused = &client, maps.Clone(e.Extra), new(sync.Map)

	var problem string
	switch base, err := url.Parse(e.BaseURL); {
	case e.Model == "":
		problem = "the model's name is missing"
	case err != nil, base.Scheme != "http" && base.Scheme != "https", base.Host == "":
		problem = "the base URL must start with http:// or https:// and a host"
	case base.User != nil, base.RawQuery != "":
		problem = "the base URL cannot hold a password or a query: put the key in " + e.variable("API_KEY")
	case e.Key == "" && e.BaseURL == home:
		problem = "there is no API key: set " + e.variable("API_KEY") + ", or give the base URL of a server that needs none"
	case strings.ContainsFunc(e.Key, unicode.IsControl):
		problem = "the API key holds a line break or another control character: check " + e.variable("API_KEY")
	case e.Stall < 0:
		problem = "the stall timeout cannot be negative"
	default:
		return e, nil
	}
	return e, fmt.Errorf("model %s: %s", e.Name(), problem)
}

func (e Endpoint) variable(suffix string) string {
	return strings.ToUpper(e.Provider) + "_" + suffix
}
