// Package calc evaluates arithmetic over rational numbers, so that results are exact.
// Where none can be, as for most roots, the answer says that it is approximate.
package calc

import (
	"errors"
	"fmt"
	"math/big"
	"strings"
)

const (
	maxLength  = 4096
	maxNesting = 128
	maxDigits  = 10_000
	maxBits    = 33_220 // of a number of maxDigits digits
	maxWork    = 16 * maxBits * maxBits

	// Significant digits shown of a fraction that does not end, and of an approximation.
	fractionDigits    = 20
	approximateDigits = 12
)

var (
	errTooLarge = fmt.Errorf("a number in the calculation has more than %d digits", maxDigits)
	errZero     = errors.New("division by zero")
)

// Evaluate returns the value of an expression as text.
func Evaluate(expression string) (string, error) {
	if len(expression) > maxLength {
		return "", fmt.Errorf("the expression is longer than the limit of %d bytes", maxLength)
	}
	p := parser{rest: expression}
	x, err := p.sum()
	if err != nil {
		return "", err
	}
	p.skipSpace()
	if p.rest != "" {
		return "", p.expected("an operator (+ - * / % **)")
	}
	return format(x, p.approximate), nil
}

func format(x *big.Rat, approximate bool) string {
	if approximate {
		return new(big.Float).SetRat(x).Text('g', approximateDigits) + " (approximate)"
	}
	if places, ends := x.FloatPrec(); ends {
		return x.FloatString(places)
	}
	// The fraction keeps all of its whole part, however long.
	whole := strings.TrimLeft(x.FloatString(0), "-0")
	digits := max(fractionDigits, len(whole)+2)
	rounded := new(big.Float).SetPrec(uint(4*digits+64)).SetRat(x).Text('g', digits)
	if fraction := x.String(); len(fraction) <= 2*fractionDigits {
		return rounded + " (rounded; exactly " + fraction + ")"
	}
	return rounded + " (rounded)"
}

func size(x *big.Rat) int { return max(x.Num().BitLen(), x.Denom().BitLen()) }

// bounded refuses a number that is too large, or too much work in all: the time to reduce a fraction
// grows with the square of its size.
func (p *parser) bounded(x *big.Rat) (*big.Rat, error) {
	if size(x) > maxBits {
		return nil, errTooLarge
	}
	p.work += int64(size(x)) * int64(size(x))
	if p.work > maxWork {
		return nil, errors.New("the expression has too many huge numbers: split it up")
	}
	return x, nil
}
