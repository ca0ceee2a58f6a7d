package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/middleware"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	// maxOffered is the most tools that OpenAI takes in a request.
	maxOffered         = 128
	defaultSearchAbove = 40
)

// Searching says when a model must search for its tools.
type Searching struct {
	// Above is the most tools that are offered all at once. It defaults to 40, and for an openai: model is at most 128.
	Above int
	// Always has the names or patterns of the tools that need no search.
	Always []string
}

func (s Searching) check() error {
	if s.Above < 0 {
		return errors.New("its Above cannot be negative")
	}
	for _, pattern := range s.Always {
		if _, err := path.Match(pattern, ""); err != nil {
			return fmt.Errorf("%.80q in Always is not a tool's name, or a pattern with *, ? and [a-z]", pattern)
		}
	}
	return nil
}

// ToolSearch offers a model that has many tools only a few, and the tool find_tools, which searches the
// rest by name and description. What it finds is offered for the rest of the run and its thread.
//
// Wherever it is listed, it acts after every WrapModelCall, and finds only the tools that those leave in
// the request. An agent without it still searches when an openai: model would be offered over 128 tools.
func ToolSearch(when Searching) Middleware {
	when.Above = cmp.Or(when.Above, defaultSearchAbove)
	return Middleware{Name: "tool_search", Tools: []*tools.Tool{newFindTools()}, builtIn: true, dispensable: true, search: &when}
}

// foundTools is the state that names the tools that the model has found, the latest last.
func foundTools() State[[]string] {
	return State[[]string]{Name: "tool_search.found", Reduce: func(found, more []string) []string {
		found = append(slices.DeleteFunc(found, func(name string) bool { return slices.Contains(more, name) }), more...)
		return found[max(len(found)-maxOffered, 0):]
	}}
}

// searchableTools is the state that names the tools which the wrappers left in the last request that led
// to a search. It is stored because that search may run after a resume, with no request before it.
func searchableTools() State[[]string] { return State[[]string]{Name: "tool_search.searchable"} }

// withToolSearch narrows each request that has too many tools. It goes inside all the wrappers, where
// the request has its final tools and its final model.
func (d *driver) withToolSearch(next ModelHandler) ModelHandler {
	return func(ctx context.Context, req ModelRequest) (protocol.Message, error) {
		all := req.Tools
		if d.search != nil {
			all = slices.DeleteFunc(slices.Clone(all), func(spec protocol.ToolSpec) bool { return spec.Name == findToolsName })
		}
		narrow := d.mustSearch(req, len(all))
		req.Tools = all
		if narrow {
			req.Tools = d.fewTools(req)
			if d.config.ToolChoice == model.ChooseRequired && hasOnlySearched(req.Run) {
				req.ToolChoice = cmp.Or(req.ToolChoice, model.ChooseRequired)
			}
		}
		message, err := next(ctx, req)
		if err == nil && (narrow || d.search != nil) {
			Issue(ctx, Command{Updates: searchUpdates(req.Run.State, toolNames(all), message.Calls, narrow)})
		}
		return message, err
	}
}

func (d *driver) mustSearch(req ModelRequest, count int) bool {
	refused := count > maxOffered && strings.HasPrefix(req.Model.Name(), "openai:")
	if d.search == nil {
		return refused && !d.hasOtherFindTools()
	}
	return refused || count > d.search.Above || req.ToolChoice == findToolsName
}

// hasOtherFindTools reports whether the user has a tool of that name, which a search that nobody asked for must not hide.
func (d *driver) hasOtherFindTools() bool {
	_, inPool := d.store.Known().Tools[findToolsName]
	return inPool || d.local[findToolsName] != nil
}

// fewTools returns find_tools and the request's tools that need no search, by name. If those are too
// many, the first to go are the ones found longest ago.
func (d *driver) fewTools(req ModelRequest) []protocol.ToolSpec {
	inPool := d.store.Known().Tools
	var forced, own, always []string
	for _, name := range toolNames(req.Tools) {
		_, pooled := inPool[name]
		switch {
		case name == string(req.ToolChoice):
			forced = append(forced, name)
		case d.local[name] != nil, !pooled, slices.Contains(d.config.ReturnDirect, name):
			own = append(own, name)
		case d.search != nil && len(d.search.Always) > 0 && middleware.Allowed(name, d.search.Always, nil):
			always = append(always, name)
		}
	}
	found := foundTools().Get(req.Run.State)
	slices.Reverse(found)
	// The latest finds go before always, or a wide pattern there would leave a search no room.
	latest := found[:min(len(found), 2*maxFound)]
	few := []protocol.ToolSpec{findToolsSpec(d.findTools, req.Tools)}
	for _, name := range slices.Concat(forced, own, latest, always, found) {
		named := func(spec protocol.ToolSpec) bool { return spec.Name == name }
		if i := slices.IndexFunc(req.Tools, named); i >= 0 && len(few) < maxOffered && !slices.ContainsFunc(few, named) {
			few = append(few, req.Tools[i])
		}
	}
	slices.SortFunc(few, func(a, b protocol.ToolSpec) int { return strings.Compare(a.Name, b.Name) })
	return few
}

// hasOnlySearched reports whether the run's one turn so far did nothing but search, which is not the call that ChooseRequired asks for.
func hasOnlySearched(run Run) bool {
	for _, message := range slices.Backward(run.Messages) {
		if message.Role == protocol.RoleAssistant {
			other := func(call protocol.ToolCall) bool { return call.Name != findToolsName }
			return run.Turns == 1 && len(message.Calls) > 0 && !slices.ContainsFunc(message.Calls, other)
		}
	}
	return false
}

// searchUpdates notes what a turn's searches may find. A tool that the turn calls counts as found anew,
// unless it is among the latest, so that one in use is not the next to go.
func searchUpdates(state States, searchable []string, calls []protocol.ToolCall, narrowed bool) (updates []Update) {
	found := foundTools().Get(state)
	latest := found[max(len(found)-maxOffered/2, 0):]
	var searches bool
	var used []string
	for _, call := range calls {
		searches = searches || call.Name == findToolsName
		if narrowed && !slices.Contains(latest, call.Name) && !slices.Contains(used, call.Name) && slices.Contains(searchable, call.Name) {
			used = append(used, call.Name)
		}
	}
	if searches && !slices.Equal(searchable, searchableTools().Get(state)) {
		updates = append(updates, searchableTools().Update(searchable))
	}
	if len(used) > 0 {
		updates = append(updates, foundTools().Update(used))
	}
	return updates
}

func toolNames(specs []protocol.ToolSpec) []string {
	names := make([]string, len(specs))
	for i, spec := range specs {
		names[i] = spec.Name
	}
	return names
}
