// Package builtin holds ready-made tools that need no settings and change nothing.
package builtin

import (
	"context"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
	"github.com/toolpool-dev/toolpool/pkg/tools"
	"github.com/toolpool-dev/toolpool/pkg/tools/builtin/internal/calc"
)

type calculation struct {
	Expression string `json:"expression" description:"The arithmetic to work out, such as (15 * 8 + 0.5) / 2**3."`
}

// Calculator returns the tool "calculator", which works out its argument "expression" exactly.
// An answer that is rounded or approximate says so. It refuses an expression longer than 4,096
// bytes or nested deeper than 128, and a number of more than 10,000 digits.
func Calculator() *tools.Tool {
	const description = "Work out arithmetic exactly, with whole numbers and decimals. " +
		"It knows + - * /, % (remainder), ** or ^ (power), parentheses, and the functions " + calc.Functions + "."
	return tools.New("calculator", description, calculate, tools.ReadOnly())
}

func calculate(_ context.Context, in calculation) (string, error) {
	answer, err := calc.Evaluate(in.Expression)
	if err != nil {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "expression: %w", err)
	}
	return answer, nil
}
