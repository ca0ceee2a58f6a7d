package terminal

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	maxCellWidth = 100
	minLastWidth = 20
	columnGap    = 2
)

// Table prints rows of equal length as aligned columns, each cell a Line. On a terminal the last
// column is cut to fit the window.
func (s *Screen) Table(rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	last := len(rows[0]) - 1
	widths := make([]int, last)
	for _, row := range rows {
		for i, cell := range row[:last] {
			widths[i] = max(widths[i], runewidth.StringWidth(Line(cell, maxCellWidth))+columnGap)
		}
	}
	room := maxCellWidth
	if s.OutIsTerminal {
		room, _ = size(s.stdout)
		for _, width := range widths {
			room -= width
		}
	}
	var table strings.Builder
	for _, row := range rows {
		var line string
		for i, width := range widths {
			line += runewidth.FillRight(Line(row[i], maxCellWidth), width)
		}
		table.WriteString(strings.TrimRight(line+Line(row[last], max(room, minLastWidth)), " ") + "\n")
	}
	return s.Print(table.String())
}
