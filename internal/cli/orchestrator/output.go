package orchestrator

import (
	"cmp"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/cli"
	"github.com/toolpool-dev/toolpool/internal/cli/terminal"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// report prints what a command did: as a line of JSON, or else as text.
func report(p *cli.Process, line any, text string) error {
	if p.JSON {
		return p.Screen.JSON(line)
	}
	return p.Screen.Println(text)
}

// list prints items as JSON Lines, or else as a table. With none, it says so on stderr.
func list[T any](p *cli.Process, items []T, none string, header []string, row func(T) []string) error {
	if p.JSON {
		for _, item := range items {
			if err := p.Screen.JSON(item); err != nil {
				return err
			}
		}
		return nil
	}
	if len(items) == 0 {
		p.Screen.Notef("%s", none)
		return nil
	}
	rows := [][]string{header}
	for _, item := range items {
		rows = append(rows, row(item))
	}
	return p.Screen.Table(rows)
}

// printResult prints one result among several, under its call's id and tool.
func printResult(p *cli.Process, result protocol.Result) error {
	if p.JSON {
		return p.Screen.JSON(result)
	}
	const labelWidth = 140
	label := terminal.Line(cmp.Or(result.ToolCallID, string(result.Key))+" "+result.Name, labelWidth)
	text := strings.TrimSuffix(result.Content, "\n")
	if result.Status == protocol.StatusPending {
		text = "(" + string(result.State) + ")"
	}
	return p.Screen.Println(label + ": " + strings.ReplaceAll(text, "\n", "\n  ") + "\n")
}
