package script

import (
	"fmt"

	"github.com/goccy/go-yaml/token"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxKeys bounds a map outside braces: the parser's time grows with the square of its keys.
const maxKeys = 1000

// indents has the maps and lists that are open outside brackets, outermost first.
type indents []struct{ column, keys int }

// enter closes what is deeper than column, and opens a level there if there is none.
func (in indents) enter(column int) indents {
	for len(in) > 0 && in[len(in)-1].column > column {
		in = in[:len(in)-1]
	}
	if len(in) == 0 || in[len(in)-1].column < column {
		in = append(in, indents{{column: column}}...)
	}
	return in
}

// checkLimits refuses what would let a small file take great time or memory.
func checkLimits(tokens token.Tokens) error {
	var open indents
	var brackets int
	for _, t := range tokens {
		switch line := t.Position.Line; t.Type {
		case token.AnchorType, token.AliasType, token.TagType, token.MergeKeyType:
			return fmt.Errorf("%d: a script takes no YAML anchors, aliases or tags: put text that starts with &, * or ! in quotes", line)
		case token.SequenceStartType, token.MappingStartType:
			brackets++
		case token.SequenceEndType, token.MappingEndType:
			brackets--
		case token.SequenceEntryType, token.MappingKeyType:
			open = open.enter(t.Position.Column)
		case token.MappingValueType:
			if brackets > 0 || t.Prev == nil {
				continue
			}
			open = open.enter(t.Prev.Position.Column)
			level := &open[len(open)-1]
			if level.keys++; level.keys > maxKeys {
				return fmt.Errorf("%d: a map has more than %d keys: write it in braces, as in JSON", line, maxKeys)
			}
		default:
		}
		if brackets+len(open) > protocol.MaxNesting {
			return fmt.Errorf("%d: nested deeper than the limit of %d", t.Position.Line, protocol.MaxNesting)
		}
	}
	return nil
}
