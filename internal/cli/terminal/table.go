package terminal

import (
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	maxCellWidth = 100
	minLastWidth = 20
	columnGap    = "  "
)

// Columns are the widths on a terminal of a table's columns, but for the last, which is not padded.
type Columns []int

// Fit widens the columns so that they hold row.
func (c Columns) Fit(row ...string) {
	for i := range c {
		c[i] = max(c[i], runewidth.StringWidth(row[i]))
	}
}

// Pad returns the cells of row that c has widths for, each padded to its width and followed by gap.
func (c Columns) Pad(gap string, row ...string) (line string) {
	for i, width := range c {
		line += runewidth.FillRight(row[i], width) + gap
	}
	return line
}

// Table prints rows of equal length as aligned columns, and turns each cell into a Line. On a
// terminal the last column is cut to fit the window.
func (s *Screen) Table(rows [][]string) error {
	if len(rows) == 0 {
		return nil
	}
	last := len(rows[0]) - 1
	columns, cells := make(Columns, last), make([][]string, len(rows))
	for i, row := range rows {
		for _, cell := range row[:last] {
			cells[i] = append(cells[i], Line(cell, maxCellWidth))
		}
		columns.Fit(cells[i]...)
	}
	room := maxCellWidth
	if s.OutIsTerminal {
		room, _ = size(s.stdout)
		room -= runewidth.StringWidth(columns.Pad(columnGap, cells[0]...))
	}
	var table strings.Builder
	for i, row := range rows {
		line := columns.Pad(columnGap, cells[i]...) + Line(row[last], max(room, minLastWidth))
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	return s.Print(table.String())
}
