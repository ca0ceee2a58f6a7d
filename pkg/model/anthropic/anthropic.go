// Package anthropic is a model behind Anthropic's Messages API.
package anthropic

import (
	"context"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/provider"
	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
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
	// NoPromptCache turns off prompt caching, by which a turn pays less for what the turns before it sent.
	NoPromptCache bool
	// Extra sets fields of every request, such as "thinking". Nil removes a field, and an object with
	// no "type" adds to the one that would be sent.
	Extra map[string]any
	// HTTPClient defaults to http.DefaultClient. Redirects are never followed.
	HTTPClient *http.Client
}

// Model is a model.Model, and is safe for concurrent use. A turn has up to 8,192 tokens,
// unless the request says otherwise.
type Model struct {
	endpoint provider.Endpoint
	// cacheControl is nil if prompt caching is off.
	cacheControl any
}

var validID = regexp.MustCompile(`^[A-Za-z0-9_-]+$`).MatchString

// New checks config. It does not contact the server.
func New(config Config) (*Model, error) {
	endpoint, err := provider.Endpoint{
		Provider: "anthropic", Model: config.Model, BaseURL: config.BaseURL, Key: config.APIKey,
		Stall: config.StallTimeout, Client: config.HTTPClient, NoImages: config.NoImages, Extra: config.Extra,
	}.WithDefaults("https://api.anthropic.com")
	if err != nil {
		return nil, err
	}
	endpoint.BaseURL = strings.TrimSuffix(endpoint.BaseURL, "/v1")
	// Every breakpoint gets the user's setting, since the API refuses a short lifetime before a long one.
	cacheControl, isSet := config.Extra["cache_control"]
	if !isSet {
		cacheControl = object{"type": "ephemeral"}
	}
	if config.NoPromptCache {
		cacheControl = nil
	}
	return &Model{endpoint: endpoint, cacheControl: cacheControl}, nil
}

// Name is "anthropic:" and the model's name.
func (m *Model) Name() string { return m.endpoint.Name() }

// Generate streams one turn. It works on raw JSON, so that numbers and signed blocks stay as they are.
func (m *Model) Generate(ctx context.Context, req model.Request) (protocol.Message, error) {
	return m.endpoint.Generate(ctx, provider.API{
		Path: "/v1/messages", Header: http.Header{"Anthropic-Version": {"2026-10-21"}}, ValidID: validID,
		ToolSchemas: schema.AnthropicTool, AnswerSchemas: schema.AnthropicAnswer, Body: m.body, Read: readTurn,
	}, req)
}
