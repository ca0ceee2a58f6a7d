package agentsetup

import (
	"cmp"
	"encoding/json"
	"os"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/internal/config/modelname"
	"github.com/toolpool-dev/toolpool/pkg/model"
)

func open(e config.Endpoint) (model.Model, error) {
	extra := map[string]any{}
	for name, value := range gjson.ParseBytes(e.Options).ForEach {
		extra[name.Str] = nil
		if value.Type != gjson.Null {
			extra[name.Str] = json.RawMessage(value.Raw)
		}
	}
	return modelname.Open(e.Model, modelname.Settings{
		BaseURL: e.BaseURL, API: e.API, Extra: extra, NoPromptCache: e.PromptCache != nil && !*e.PromptCache,
	})
}

// pinned returns e so that it means the same in another folder and another environment.
func pinned(e config.Endpoint) config.Endpoint {
	switch provider := provider(e.Model); provider {
	case "script":
		_, path, _ := strings.Cut(e.Model, ":")
		return config.Endpoint{Model: "script:" + absolute(strings.TrimSpace(path))}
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
