package agentsetup

import (
	"cmp"
	"os"
	"strings"
)

// Endpoint is a model, as "provider:name", and the server that it is asked at.
type Endpoint struct {
	Model   string `json:"model"`
	BaseURL string `json:"base_url,omitempty"`
}

// pinned returns e so that it means the same in another folder and another environment.
func (e Endpoint) pinned() Endpoint {
	switch provider := provider(e.Model); provider {
	case "script":
		_, path, _ := strings.Cut(e.Model, ":")
		return Endpoint{Model: "script:" + absolute(strings.TrimSpace(path))}
	case "ollama":
		e.BaseURL = cmp.Or(e.BaseURL, os.Getenv("OLLAMA_HOST"))
	default:
		e.BaseURL = cmp.Or(e.BaseURL, os.Getenv(strings.ToUpper(provider)+"_BASE_URL"))
	}
	return e
}

func provider(model string) string {
	name, _, _ := strings.Cut(strings.TrimSpace(model), ":")
	return strings.ToLower(name)
}
