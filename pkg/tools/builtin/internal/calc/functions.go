package calc

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
)

// Functions lists the functions that an expression may call.
const Functions = "abs, ceil, floor, max, min, round(x, places) and sqrt"

type function struct {
	maxArgs int
	apply   func(args []*big.Rat) (*big.Rat, error)
}

func (p *parser) function(name string) (function, bool) {
	f := function{maxArgs: 1}
	switch name {
	case "abs":
		f.apply = func(x []*big.Rat) (*big.Rat, error) { return x[0].Abs(x[0]), nil }
	case "ceil":
		f.apply = func(x []*big.Rat) (*big.Rat, error) { return x[0].Neg(floor(x[0].Neg(x[0]))), nil }
	case "floor":
		f.apply = func(x []*big.Rat) (*big.Rat, error) { return floor(x[0]), nil }
	case "max":
		f = function{maxLength, func(x []*big.Rat) (*big.Rat, error) { return slices.MaxFunc(x, (*big.Rat).Cmp), nil }}
	case "min":
		f = function{maxLength, func(x []*big.Rat) (*big.Rat, error) { return slices.MinFunc(x, (*big.Rat).Cmp), nil }}
	case "round":
		f = function{2, p.round}
	case "sqrt":
		f.apply = func(x []*big.Rat) (*big.Rat, error) { return p.sqrt(x[0]) }
	}
	return f, f.apply != nil
}

func floor(x *big.Rat) *big.Rat {
	return new(big.Rat).SetInt(new(big.Int).Div(x.Num(), x.Denom()))
}

// round takes halves away from zero.
func (p *parser) round(args []*big.Rat) (*big.Rat, error) {
	x, places := args[0], new(big.Rat)
	if len(args) == 2 {
		places = args[1]
	}
	if !places.IsInt() || places.Num().CmpAbs(big.NewInt(maxDigits)) > 0 {
		return nil, fmt.Errorf("round takes a whole number of places, up to %d", maxDigits)
	}
	scale := wholePower(big.NewRat(10, 1), places.Num())
	z := new(big.Rat).Abs(x)
	z = floor(z.Add(z.Mul(z, scale), big.NewRat(1, 2)))
	if x.Sign() < 0 {
		z.Neg(z)
	}
	return p.bounded(z.Quo(z, scale))
}

// sqrt takes the root of a/b as that of ab, over b. Scaling both keeps 256 more bits of an inexact one.
func (p *parser) sqrt(x *big.Rat) (*big.Rat, error) {
	if x.Sign() < 0 {
		return nil, errors.New("a negative number has no square root")
	}
	const extraBits = 256
	square := new(big.Int).Mul(x.Num(), x.Denom())
	root := new(big.Int).Sqrt(square.Lsh(square, 2*extraBits))
	if new(big.Int).Mul(root, root).Cmp(square) != 0 {
		p.approximate = true
	}
	return p.bounded(new(big.Rat).SetFrac(root, new(big.Int).Lsh(x.Denom(), extraBits)))
}
