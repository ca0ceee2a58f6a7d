// Package anthropic is a model behind Anthropic's Messages API.
package anthropic

import (
	"context"
	"maps"
	"net/http"
	"regexp"
	"strings"
	"time"

	sdk "github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/anthropics/anthropic-sdk-go/v2/packages/ssestream"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Config says which model to ask, and where. Only Model is required.
type Config struct {
	Model string
	// BaseURL defaults to $ANTHROPIC_BASE_URL, and then to Anthropic's own. A final /v1 is optional.
	BaseURL string
	// APIKey defaults to $ANTHROPIC_API_KEY. Another server than Anthropic's may need none.
	APIKey string
	// StallTimeout is the longest that the server may be silent. It defaults to 5 minutes.
	StallTimeout time.Duration
	// NoImages sends a note in place of each image in a tool's result.
	NoImages bool
	// Extra sets fields of every request, such as "thinking" or "cache_control".
	Extra map[string]any
	// HTTPClient defaults to http.DefaultClient. Redirects are never followed.
	HTTPClient *http.Client
}

// Model is a model.Model, and is safe for concurrent use. A turn has up to 8,192 tokens,
// unless the request says otherwise.
type Model struct {
	endpoint provider.Endpoint
	post     provider.Post
	extra    provider.Object
}

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]+$`).MatchString

// New checks config. It does not contact the server.
func New(config Config) (*Model, error) {
	endpoint, err := provider.Endpoint{
		Provider: "anthropic", Model: config.Model, BaseURL: config.BaseURL, Key: config.APIKey,
		Stall: config.StallTimeout, Client: config.HTTPClient, NoImages: config.NoImages,
	}.WithDefaults("https://api.anthropic.com")
	if err != nil {
		return nil, err
	}
	// sdk.NewClient would look for other credentials, in the environment and in files.
	client := sdk.Client{Options: []option.RequestOption{
		option.WithBaseURL(strings.TrimSuffix(endpoint.BaseURL, "/v1") + "/"),
		option.WithHTTPClient(endpoint.Client),
		option.WithMiddleware(endpoint.Watch),
		option.WithMaxRetries(0),
	}}
	if endpoint.Key != "" {
		client.Options = append(client.Options, option.WithAPIKey(endpoint.Key))
	}
	post := func(ctx context.Context, body any) (res *http.Response, err error) {
		err = client.Post(ctx, "v1/messages", body, &res)
		return res, err
	}
	return &Model{endpoint: endpoint, post: post, extra: maps.Clone(config.Extra)}, nil
}

// Name is "anthropic:" and the model's name.
func (m *Model) Name() string { return m.endpoint.Name() }

// Generate streams one turn. It works on raw JSON, so that numbers and signed blocks stay as they are.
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
