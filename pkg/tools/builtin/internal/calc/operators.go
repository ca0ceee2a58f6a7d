package calc

import (
	"errors"
	"math"
	"math/big"
)

func (p *parser) operate(operator string, x, y *big.Rat) (*big.Rat, error) {
	z := new(big.Rat)
	switch {
	case operator == "+":
		z.Add(x, y)
	case operator == "-":
		z.Sub(x, y)
	case operator == "*":
		z.Mul(x, y)
	case y.Sign() == 0:
		return nil, errZero
	case operator == "/":
		z.Quo(x, y)
	default: // a remainder has the sign of the divisor
		z.Sub(x, z.Mul(y, floor(z.Quo(x, y))))
	}
	return p.bounded(z)
}

func (p *parser) power(x, y *big.Rat) (*big.Rat, error) {
	switch {
	case x.Sign() == 0 && y.Sign() < 0:
		return nil, errZero
	case x.Sign() == 0 && y.Sign() > 0:
		return x, nil
	case y.IsInt() && powerFits(x, y.Num()):
		return p.bounded(wholePower(x, y.Num()))
	case y.Cmp(big.NewRat(1, 2)) == 0:
		return p.sqrt(x)
	case x.Sign() < 0 && !y.IsInt():
		return nil, errors.New("a negative number has no fractional power")
	}
	p.approximate = true
	return approximatePower(x, y)
}

// powerFits reports whether x**n is small enough to be worth computing.
func powerFits(x *big.Rat, n *big.Int) bool {
	leastBits := new(big.Int).Mul(n, big.NewInt(int64(size(x)-1)))
	return leastBits.CmpAbs(big.NewInt(maxBits)) <= 0
}

func wholePower(x *big.Rat, n *big.Int) *big.Rat {
	times := new(big.Int).Abs(n)
	num, denom := new(big.Int).Exp(x.Num(), times, nil), new(big.Int).Exp(x.Denom(), times, nil)
	if n.Sign() < 0 {
		num, denom = denom, num
	}
	return new(big.Rat).SetFrac(num, denom)
}

// approximatePower serves fractional exponents, and compound interest over many periods.
func approximatePower(x, y *big.Rat) (*big.Rat, error) {
	exponent, _ := y.Float64()
	z := math.Exp(exponent * logarithm(new(big.Rat).Abs(x)))
	const leastNormal = 0x1p-1022 // below it, a float64 loses digits
	if math.IsNaN(z) || math.IsInf(z, 0) || z < leastNormal {
		return nil, errors.New("the power is too large or too small to work out")
	}
	if x.Sign() < 0 && y.Num().Bit(0) == 1 {
		z = -z
	}
	return new(big.Rat).SetFloat64(z), nil
}

// logarithm stays accurate near 1, and beyond the range of a float64.
func logarithm(x *big.Rat) float64 {
	if offset, _ := new(big.Rat).Sub(x, big.NewRat(1, 1)).Float64(); math.Abs(offset) < 0.5 {
		return math.Log1p(offset)
	}
	f := new(big.Float).SetRat(x)
	twos := f.MantExp(f)
	mantissa, _ := f.Float64()
	return math.Log(mantissa) + float64(twos)*math.Ln2
}
