package mcptool

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/tools"
)

// maxTools bounds a server's tools, and the pages that they come in. Each takes a consumer on the broker.
const maxTools = 1000

// listedTool keeps its schemas raw, for their digits and the order of their keys.
type listedTool struct {
	Name         string          `json:"name"`
	Title        string          `json:"title"`
	Description  string          `json:"description"`
	InputSchema  json.RawMessage `json:"inputSchema"`
	OutputSchema json.RawMessage `json:"outputSchema"`
	Annotations  struct {
		ReadOnly   bool `json:"readOnlyHint"`
		Idempotent bool `json:"idempotentHint"`
	} `json:"annotations"`
	Execution struct {
		TaskSupport string `json:"taskSupport"`
	} `json:"execution"`
	Meta toolMeta `json:"_meta"`
}

// UnmarshalJSON skips a field of the wrong type, such as the [] that PHP writes for an empty object.
func (t *listedTool) UnmarshalJSON(data []byte) error {
	type fields listedTool
	_ = json.Unmarshal(data, (*fields)(t)) // it reads on after such a field
	return nil
}

// list returns a server's tools, sorted by name.
func list(ctx context.Context, session *mcp.ClientSession) (listed []listedTool, err error) {
	for cursor, pages := "", 0; pages == 0 || cursor != ""; pages++ {
		raw, failure := (&exchange{repeatable: true}).run(ctx, func(ctx context.Context) error {
			result, err := session.ListTools(ctx, &mcp.ListToolsParams{Cursor: cursor})
			if err == nil {
				result.TTLMs = 0 // or the SDK would answer the next listing from its cache
			}
			return err
		})
		if failure != nil {
			return nil, fmt.Errorf("cannot list its tools: %w", failure)
		}
		var page struct {
			Tools      []listedTool `json:"tools"`
			NextCursor string       `json:"nextCursor"`
		}
		if err := json.Unmarshal(raw, &page); err != nil {
			return nil, fmt.Errorf("cannot read its list of tools: %w", err)
		}
		listed, cursor = append(listed, page.Tools...), page.NextCursor
		if max(len(listed), pages) > maxTools {
			return nil, fmt.Errorf("its list is longer than the limit of %d tools", maxTools)
		}
	}
	slices.SortStableFunc(listed, func(a, b listedTool) int { return cmp.Compare(a.Name, b.Name) })
	return listed, nil
}

// prepare makes tools of a listing, and returns the function that offers them, if they have changed. One that cannot be
// served costs no other, unless it has settings of its own: that is an error, for the server's author to mend.
func (m *mount) prepare(listed []listedTool) (offer func(), _ error) {
	if m.offered && reflect.DeepEqual(listed, m.listed) {
		return func() {}, nil
	}
	var longestTry time.Duration
	var offered []*tools.Tool
	var names []string
	taken := map[string]bool{}
	for _, t := range listed {
		names = append(names, t.Name)
		tool, err := m.newTool(t)
		if err == nil && taken[tool.Spec().Name] {
			err = errors.New("another of the server's tools has its name")
		}
		if err != nil && t.Meta.hasSettings() {
			return nil, settingsError(t.Name, err)
		}
		if err != nil {
			m.Log.Warn().Str("tool", t.Name).Err(err).Msg("leaving out an MCP tool")
			continue
		}
		taken[tool.Spec().Name] = true
		offered, longestTry = append(offered, tool), max(longestTry, tool.Spec().Timeout)
	}
	for name := range m.ToolOptions {
		if len(names) > 0 && !slices.Contains(names, name) {
			m.Log.Warn().Str("tool", name).Strs("listed", names).Msg("there are settings for a tool that the MCP server does not list")
		}
	}
	return func() {
		m.offered, m.listed, m.longestTry = true, listed, longestTry
		m.offer(offered)
	}, nil
}
