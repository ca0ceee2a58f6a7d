// Package modelname opens the model that a name such as "openai:gpt-4.1-mini" stands for.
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

// Open returns the named model, without contacting it. Its key, and its base URL unless one is
// given, come from the provider's usual variables.
func Open(name, baseURL string) (model.Model, error) {
	provider, rest, _ := strings.Cut(strings.TrimSpace(name), ":")
	if rest = strings.TrimSpace(rest); rest == "" {
		return nil, fmt.Errorf("model %.80q needs a provider and a name: %s", name, forms)
	}
	switch strings.ToLower(provider) {
	case "openai":
		return opened(openai.New(openai.Config{Model: rest, BaseURL: baseURL}))
	case "anthropic":
		return opened(anthropic.New(anthropic.Config{Model: rest, BaseURL: baseURL}))
	case "ollama":
		return opened(openai.New(openai.Config{Provider: "ollama", Model: rest, BaseURL: ollamaURL(baseURL)}))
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
