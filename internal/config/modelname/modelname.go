// Package modelname opens the model that a name such as "openai:NAME" stands for.
package modelname

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"os"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/anthropic"
	"github.com/toolpool-dev/toolpool/pkg/model/openai"
	"github.com/toolpool-dev/toolpool/pkg/model/script"
)

const forms = "use openai:NAME, anthropic:NAME, ollama:NAME or script:FILE"

// Settings are what may be said of a model besides its name. Each goes only to the providers that have it.
type Settings struct {
	BaseURL string
	// API defaults to responses on OpenAI's own server, and to chat elsewhere.
	API           string
	Extra         map[string]any
	NoPromptCache bool
}

// Open returns the named model, without contacting it. Its key, and its base URL unless one is
// given, come from the provider's usual variables.
func Open(name string, s Settings) (model.Model, error) {
	provider, rest, _ := strings.Cut(strings.TrimSpace(name), ":")
	rest = strings.TrimSpace(rest)
	if rest == "" {
		return nil, fmt.Errorf("model %.80q needs a provider and a name: %s", name, forms)
	}
	switch strings.ToLower(provider) {
	case "openai":
		api := cmp.Or(openai.API(s.API), defaultAPI(s.BaseURL))
		return opened(openai.New(openai.Config{Model: rest, BaseURL: s.BaseURL, API: api, Extra: s.Extra}))
	case "anthropic":
		return opened(anthropic.New(anthropic.Config{Model: rest, BaseURL: s.BaseURL, Extra: s.Extra, NoPromptCache: s.NoPromptCache}))
	case "ollama":
		return opened(openai.New(openai.Config{Provider: "ollama", Model: rest, BaseURL: ollamaURL(s.BaseURL), API: openai.API(s.API), Extra: s.Extra}))
	case "script":
		return opened(script.Load(rest))
	}
	return nil, fmt.Errorf("unknown model provider %.80q: %s; a compatible server is openai:NAME with a base URL", provider, forms)
}

// opened keeps a nil pointer from becoming a model that is not nil.
func opened(m model.Model, err error) (model.Model, error) {
	if err != nil {
		return nil, err
	}
	return m, nil
}

// defaultAPI knows OpenAI's own server by its host, which may have a region before it.
func defaultAPI(baseURL string) openai.API {
	baseURL = strings.TrimSpace(cmp.Or(baseURL, os.Getenv("OPENAI_BASE_URL")))
	parsed, err := url.Parse(baseURL)
	if baseURL == "" || err == nil && strings.HasSuffix("."+strings.ToLower(parsed.Hostname()), ".api.openai.com") {
		return openai.Responses
	}
	return openai.Chat
}

// ollamaURL takes an address as Ollama does: the scheme, host, port and /v1 are all optional.
func ollamaURL(baseURL string) string {
	address := strings.TrimSpace(cmp.Or(baseURL, os.Getenv("OLLAMA_HOST")))
	if !strings.Contains(address, "://") {
		bare, err := url.Parse("http://" + address)
		if err != nil {
			return address
		}
		bare.Host = net.JoinHostPort(cmp.Or(bare.Hostname(), "127.0.0.1"), cmp.Or(bare.Port(), "11434"))
		address = bare.String()
	}
	return strings.TrimSuffix(strings.TrimRight(address, "/"), "/v1") + "/v1"
}
