// Package openai is a model behind OpenAI's Responses or Chat Completions API, or any server that is compatible with one.
package openai

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// API is a form of request.
type API string

// The APIs. OpenAI's current models take tools only through Responses. Most other servers have only Chat.
const (
	Chat      API = "chat"
	Responses API = "responses"
)

// Config says which model to ask, and where. Only Model is required.
type Config struct {
	Model string
	// API defaults to Chat.
	API API
	// BaseURL defaults to $OPENAI_BASE_URL, and then to OpenAI's own. It usually ends in /v1.
	BaseURL string
	// APIKey defaults to $OPENAI_API_KEY. Another server than OpenAI's may need none.
	APIKey string
	// Provider replaces "openai" in the model's Name and in the names of both variables,
	// so that OpenAI's key is not sent. It needs a base URL.
	Provider string
	// StallTimeout is the longest that the server may be silent. It defaults to 5 minutes.
	StallTimeout time.Duration
	// NoImages sends a note in place of each image in a tool's result.
	NoImages bool
	// Extra sets fields of every request, such as "temperature". Nil removes a field, and an object
	// with no "type" adds to the one that would be sent.
	Extra map[string]any
	// HTTPClient defaults to http.DefaultClient. Redirects are never followed.
	HTTPClient *http.Client
}

// Model is a model.Model, and is safe for concurrent use.
type Model struct {
	endpoint provider.Endpoint
	api      API
}

// New checks config. It does not contact the server.
func New(config Config) (*Model, error) {
	name, home := cmp.Or(config.Provider, "openai"), ""
	if name == "openai" {
		home = "https://api.openai.com/v1"
	}
	endpoint, err := provider.Endpoint{
		Provider: name, Model: config.Model, BaseURL: config.BaseURL, Key: config.APIKey,
		Stall: config.StallTimeout, Client: config.HTTPClient, NoImages: config.NoImages, Extra: config.Extra,
	}.WithDefaults(home)
	if err != nil {
		return nil, err
	}
	api := cmp.Or(config.API, Chat)
	if api != Chat && api != Responses {
		return nil, fmt.Errorf("model %s: the API is %.40q, and must be %q or %q", endpoint.Name(), api, Responses, Chat)
	}
	return &Model{endpoint: endpoint, api: api}, nil
}

// Name is "openai:" and the model's name.
func (m *Model) Name() string { return m.endpoint.Name() }

// Generate streams one turn. It works on raw JSON, so that numbers and what compatible servers add stay as they are.
func (m *Model) Generate(ctx context.Context, req model.Request) (protocol.Message, error) {
	api := provider.API{ToolSchemas: schema.OpenAITool, AnswerSchemas: schema.OpenAIAnswer}
	if m.api == Responses {
		api.Path, api.ValidID, api.Body, api.Read = "/responses", upTo(64), responsesBody, readResponse
	} else {
		api.Path, api.ValidID, api.Body, api.Read = "/chat/completions", upTo(40), m.chatBody, readChat
	}
	return m.endpoint.Generate(ctx, api, req)
}

// upTo is OpenAI's one rule for the id of a call.
func upTo(length int) func(id string) bool {
	return func(id string) bool { return len(id) <= length }
}

type object = provider.Object

// toolChoice returns named if the choice is a tool's name.
func toolChoice(choice model.ToolChoice, named object) any {
	switch choice {
	case model.ChooseRequired:
		return "required"
	case model.ChooseNone:
		return "none"
	default:
		return named
	}
}

func dataURL(image provider.Image) string {
	return "data:" + image.MediaType + ";base64," + image.Base64
}
