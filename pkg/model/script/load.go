package script

import (
	"fmt"

	"go.yaml.in/yaml/v3"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
	"github.com/toolpool-dev/toolpool/internal/input/yamlfile"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Load reads a script from a YAML or JSON file. A mistake in it is reported with its line.
//
//	turns:
//	  - calls:
//	      - {id: sum, name: calculator, args: {expression: 15*8}}
//	  - say: It is {{result sum}}.
func Load(path string) (*Model, error) {
	text, err := textfile.Read(path, yamlfile.MaxBytes)
	if err != nil {
		return nil, fmt.Errorf("cannot read the script: %w", err)
	}
	root, err := yamlfile.Parse(path, text)
	if err != nil {
		return nil, err
	}
	turns, err := readTurns(root)
	if err != nil {
		return nil, fmt.Errorf("%s:%w", path, err)
	}
	return &Model{name: "script:" + path, turns: turns}, nil
}

func readTurns(root *yaml.Node) ([]Turn, error) {
	top, err := fields(root, "a script", "turns")
	if err != nil {
		return nil, err
	}
	items, err := list(top["turns"], "turns")
	if err != nil {
		return nil, err
	}
	if len(items) == 0 {
		return nil, mistake(root, "the script has no turns: list at least one under turns")
	}
	var turns []Turn
	for _, item := range items {
		turn, err := readTurn(item, turns)
		if err != nil {
			return nil, err
		}
		turns = append(turns, turn)
	}
	return turns, nil
}

func readTurn(node *yaml.Node, earlier []Turn) (turn Turn, err error) {
	field, err := fields(node, "a turn", "say", "calls")
	if err != nil {
		return turn, err
	}
	if turn.Say, err = scalar(field["say"], "say"); err != nil {
		return turn, err
	}
	if _, err = (past{}).fill(turn.Say, earlier); err != nil {
		return turn, mistake(field["say"], "%v", err)
	}
	items, err := list(field["calls"], "calls")
	if err != nil {
		return turn, err
	}
	for _, item := range items {
		call, err := readCall(item)
		if err != nil {
			return turn, err
		}
		turn.Calls = append(turn.Calls, call)
	}
	if turn.Say == "" && len(turn.Calls) == 0 {
		return turn, mistake(node, "a turn needs say, calls or both")
	}
	return turn, nil
}

func readCall(node *yaml.Node) (call protocol.ToolCall, err error) {
	field, err := fields(node, "a call", "id", "name", "args")
	if err != nil {
		return call, err
	}
	if call.ID, err = scalar(field["id"], "id"); err != nil {
		return call, err
	}
	if call.Name, err = scalar(field["name"], "name"); err != nil {
		return call, err
	}
	if call.Name == "" {
		return call, mistake(node, "a call needs the name of a tool")
	}
	switch args := field["args"]; {
	case args == nil:
	case args.Kind == yaml.MappingNode:
		call.Args, err = toJSON(args)
	default:
		err = mistake(args, "args must be a map, such as {expression: 15*8}")
	}
	return call, err
}
