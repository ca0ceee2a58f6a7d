// Package openai is a model behind OpenAI's Chat Completions API, or any server that is compatible with it.
package openai

import (
	"cmp"
	"context"
	"maps"
	"net/http"
	"time"

	sdk "github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"
	"github.com/openai/openai-go/v3/packages/ssestream"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Config says which model to ask, and where. Only Model is required.
type Config struct {
	Model string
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
	// Extra sets fields of every request, such as "temperature" or "reasoning_effort".
	Extra map[string]any
	// HTTPClient defaults to http.DefaultClient. Redirects are never followed.
	HTTPClient *http.Client
}

// Model is a model.Model, and is safe for concurrent use.
type Model struct {
	endpoint provider.Endpoint
	post     provider.Post
	extra    provider.Object
}

// New checks config. It does not contact the server.
func New(config Config) (*Model, error) {
	name, home := cmp.Or(config.Provider, "openai"), ""
	if name == "openai" {
		home = "https://api.openai.com/v1"
	}
	endpoint, err := provider.Endpoint{
		Provider: name, Model: config.Model, BaseURL: config.BaseURL, Key: config.APIKey,
		Stall: config.StallTimeout, Client: config.HTTPClient, NoImages: config.NoImages,
	}.WithDefaults(home)
	if err != nil {
		return nil, err
	}
	// sdk.NewClient would add OpenAI's credentials from the environment, whatever the server.
	client := sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(endpoint.BaseURL + "/"),
		option.WithAPIKey(endpoint.Key),
		option.WithHTTPClient(endpoint.Client),
		option.WithMiddleware(endpoint.Watch),
		option.WithMaxRetries(0),
	}}
	post := func(ctx context.Context, body any) (res *http.Response, err error) {
		err = client.Post(ctx, "chat/completions", body, &res)
		return res, err
	}
	return &Model{endpoint: endpoint, post: post, extra: maps.Clone(config.Extra)}, nil
}

// Name is "openai:" and the model's name.
func (m *Model) Name() string { return m.endpoint.Name() }

// Generate streams one turn. It works on raw JSON, as the SDK's types drop what compatible servers add.
func (m *Model) Generate(ctx context.Context, req model.Request) (protocol.Message, error) {
	return m.endpoint.Generate(ctx, req.Messages, validID, func(ctx context.Context, history []provider.Message) (protocol.Message, error) {
		body, err := provider.Encode(m.request(req, history), m.extra)
		if err != nil {
			return protocol.Message{}, err
		}
		res, err := m.post(ctx, body)
		if err != nil {
			return protocol.Message{}, err
		}
		defer res.Body.Close()
		return readTurn(ssestream.NewDecoder(res), req.OnText)
	})
}

// validID holds OpenAI's one rule for the id of a call.
func validID(id string) bool { return len(id) <= 40 }
