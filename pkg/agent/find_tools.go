package agent

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/rank"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
)

const (
	findToolsName = "find_tools"
	// maxFound is the most tools that one search finds.
	maxFound = 8
	// The description of find_tools lists up to maxGroups of the first words that minGroup or more names share.
	maxGroups, minGroup = 50, 3
)

type toolQuery struct {
	Query string `json:"query" minLength:"1" maxLength:"500" description:"A few words for one action and what it acts on, such as: create calendar event. Or a tool's name."`
}

func newFindTools() *tools.Tool {
	const description = "Search for more tools, by the words in their names and descriptions. You have been shown only some of " +
		"your tools, so search before you conclude that you lack one. You can call what it finds from your next turn on."
	return tools.New(findToolsName, description, findTools, tools.ReadOnly())
}

// findToolsSpec adds to the description a hint of what there is to find.
func findToolsSpec(tool *tools.Tool, searchable []protocol.ToolSpec) protocol.ToolSpec {
	sizes := map[string]int{}
	for _, spec := range searchable {
		if end := strings.IndexAny(spec.Name, "_-"); end > 0 {
			sizes[spec.Name[:end]]++
		}
	}
	maps.DeleteFunc(sizes, func(_ string, size int) bool { return size < minGroup })
	groups := slices.Sorted(maps.Keys(sizes))
	slices.SortStableFunc(groups, func(a, b string) int { return sizes[b] - sizes[a] })
	spec := tool.Spec()
	if len(groups) > 0 {
		spec.Description += " Many names start with: " + strings.Join(groups[:min(len(groups), maxGroups)], ", ") + "."
	}
	return spec
}

func findTools(ctx context.Context, in toolQuery) (string, error) {
	specs, err := driverFrom(ctx).usableSpecs(ctx)
	if err != nil {
		return "", err
	}
	searchable := slices.Sorted(slices.Values(searchableTools().Get(RunFrom(ctx).State)))
	specs = slices.DeleteFunc(specs, func(spec protocol.ToolSpec) bool {
		_, found := slices.BinarySearch(searchable, spec.Name)
		return !found
	})
	matches := rank.Tools(in.Query, specs)
	if len(matches) == 0 {
		return fmt.Sprintf("None of the %d tools has these words in its name or description. Try other words for the action, or for what it acts on.", len(specs)), nil
	}
	matches = matches[:min(len(matches), maxFound)]
	names := toolNames(matches)
	slices.Reverse(names) // so that the best match is the last to go
	Issue(ctx, Command{Updates: []Update{foundTools().Update(names)}})
	lines := []string{"You can now call these tools. The best match is first. If none fits, search with other words."}
	for _, spec := range matches {
		lines = append(lines, spec.Name+": "+shorten.Chars(strings.Join(strings.Fields(spec.Description), " "), 120, "…"))
	}
	return strings.Join(lines, "\n"), nil
}
