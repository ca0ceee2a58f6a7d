package agentsetup

import (
	"cmp"
	"encoding/json"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/config"
	"github.com/toolpool-dev/toolpool/pkg/agent"
	"github.com/toolpool-dev/toolpool/pkg/model"
)

// Build opens the models, without contacting them. It returns the agent's config, and what to store
// with its runs as agent.Options.Setup. That holds no secret: a base URL with one is an error.
// Each model is passed through the wrappers.
func (s Setup) Build(wrappers ...func(model.Model) model.Model) (agent.Config, json.RawMessage, error) {
	if s.Model == "" {
		return agent.Config{}, nil, errors.New("no model is named: give --model, such as openai:NAME, or set agent.model in toolpool.yaml")
	}
	endpoints := append([]config.Endpoint{s.Endpoint}, s.Fallback...)
	if s.Summarize.Model != nil {
		endpoints = append(endpoints, s.summaryEndpoint())
	}
	models := make([]model.Model, len(endpoints))
	for i, endpoint := range endpoints {
		var err error
		endpoints[i] = pinned(endpoint)
		models[i], err = open(endpoints[i])
		if err != nil {
			return agent.Config{}, nil, err
		}
		for _, wrap := range wrappers {
			models[i] = wrap(models[i])
		}
	}
	var summarizer model.Model
	if last := len(endpoints) - 1; s.Summarize.Model != nil {
		s.Summarize.Model, summarizer = &endpoints[last], models[last]
		endpoints, models = endpoints[:last], models[:last]
	}
	s.Endpoint, s.Fallback = endpoints[0], endpoints[1:]
	built := agent.Config{
		Model: models[0], System: s.System, Middleware: s.middleware(models[1:], summarizer),
		MaxTurns: s.MaxTurns, MaxOutputTokens: s.MaxOutputTokens, ToolChoice: toolChoice(s.ToolChoice),
		Output: s.OutputSchema, ReturnDirect: s.ReturnDirect, Prices: map[string]agent.Price{},
		MaxResultBytes: s.MaxResultBytes, MaxTurnBytes: s.MaxTurnBytes, MaxCallsPerTurn: s.MaxCallsPerTurn,
		BackgroundAfter: s.BackgroundAfter,
	}
	for name, p := range s.Prices {
		built.Prices[name] = agent.Price(p)
	}
	setup, err := json.Marshal(stored{&s})
	return built, setup, err
}

// summaryEndpoint keeps a conversation on the agent's own server, unless summarize names another server or provider.
func (s Setup) summaryEndpoint() config.Endpoint {
	e := *s.Summarize.Model
	if e.BaseURL == "" && provider(e.Model) == provider(s.Model) {
		e.BaseURL, e.API = s.BaseURL, cmp.Or(e.API, s.API)
	}
	e.PromptCache = cmp.Or(e.PromptCache, new(false)) // no later request starts as one for a summary does
	return e
}

// middleware is outermost first. Retry is inside fallback, so that each model gets its tries.
func (s Setup) middleware(fallbacks []model.Model, summarizer model.Model) (list []agent.Middleware) {
	if len(s.Allow)+len(s.Deny) > 0 {
		list = append(list, agent.AllowTools(s.Allow, s.Deny))
	}
	if s.Limits != (config.Limits{}) {
		list = append(list, agent.Limit(agent.Limits{ModelCalls: s.Limits.ModelCalls, ToolCalls: s.Limits.ToolCalls, Tokens: s.Limits.Tokens}))
	}
	if s.Summarize != (config.Summarize{}) {
		list = append(list, agent.Summarize(agent.Summarizing{AfterTokens: s.Summarize.AfterTokens, Keep: s.Summarize.Keep, Model: summarizer}))
	}
	if s.ClearToolResults != (config.ClearToolResults{}) {
		list = append(list, agent.ClearToolResults(agent.Clearing(s.ClearToolResults)))
	}
	if s.ReadResults {
		list = append(list, agent.ReadResults())
	}
	if s.ToolSearch != nil {
		list = append(list, agent.ToolSearch(agent.Searching(*s.ToolSearch)))
	}
	if len(fallbacks) > 0 {
		list = append(list, agent.ModelFallback(fallbacks...))
	}
	return append(list, agent.ModelRetry(agent.Retry{Attempts: s.Retry.Attempts, Delay: s.Retry.Delay}))
}

func toolChoice(word string) model.ToolChoice {
	switch word {
	case "auto":
		return model.ChooseAuto
	case "none":
		return model.ChooseNone
	case "required":
		return model.ChooseRequired
	}
	return model.ToolChoice(word)
}
