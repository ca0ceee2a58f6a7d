package orchestrator

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/pool"
)

// maxSkipsListed bounds the calls, and the tools, that are named for each reason to skip.
const maxSkipsListed = 20

// skipped is the calls that a replay left alone for one reason.
type skipped struct {
	count        int
	calls, tools []string
}

func (s *skipped) toolList() string {
	return strings.Join(slices.Sorted(slices.Values(s.tools)), ", ")
}

func (r *replayReport) skip(one pool.Replayed) {
	s := cmp.Or(r.skips[one.Skipped], &skipped{})
	r.skips[one.Skipped] = s
	// A dry run names every call, since some can be replayed only by key.
	s.count++
	if s.count <= maxSkipsListed && !r.command.DryRun {
		s.calls = append(s.calls, recordLabel(one.Original)+"  "+statusText(one.Original.Result))
	} else if r.command.DryRun {
		r.Screen.Notef("skip (%s): %s  %s", one.Skipped, recordLabel(one.Original), statusText(one.Original.Result))
	}
	if tool := terminal.Line(one.Original.Name, reasonWidth); len(s.tools) < maxSkipsListed && !slices.Contains(s.tools, tool) {
		s.tools = append(s.tools, tool)
	}
}

func (r *replayReport) explainSkips() {
	for _, why := range slices.Sorted(maps.Keys(r.skips)) {
		s, advice := r.skips[why], ""
		switch {
		case why == pool.SkipWrites:
			advice = " (see --allow-writes)"
		case why == pool.SkipPending && r.command.File != "":
			advice = " in the file (`call --file` runs plain calls)"
		}
		r.Screen.Notef("Skipped %s to %s, as %s%s.", terminal.Count(s.count, "call"), s.toolList(), why.Reason(), advice)
		for _, call := range s.calls {
			r.Screen.Notef("  %s", call)
		}
		if s.count > len(s.calls) && !r.command.DryRun {
			r.Screen.Notef("  and %d more: --dry-run names them all", s.count-len(s.calls))
		}
	}
}
