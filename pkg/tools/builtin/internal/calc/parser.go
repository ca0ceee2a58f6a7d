package calc

import (
	"fmt"
	"math/big"
	"regexp"
	"strconv"
	"strings"
)

var (
	numberPattern = regexp.MustCompile(`^([0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE]([+-]?[0-9]+))?`)
	namePattern   = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9_]*`)
)

// parser evaluates as it reads, by recursive descent:
//
//	sum     = product {("+" | "-") product}
//	product = signed {("*" | "/" | "%") signed}
//	signed  = ("+" | "-") signed | operand [("**" | "^") signed]
//	operand = number | "(" sum ")" | name "(" sum {"," sum} ")"
type parser struct {
	rest        string
	depth       int
	work        int64
	approximate bool
}

func (p *parser) sum() (*big.Rat, error) { return p.chain(p.product, "+", "-") }

func (p *parser) product() (*big.Rat, error) { return p.chain(p.signed, "*", "/", "%") }

func (p *parser) chain(next func() (*big.Rat, error), operators ...string) (*big.Rat, error) {
	x, err := next()
	for err == nil {
		operator := p.take(operators...)
		if operator == "" {
			break
		}
		var y *big.Rat
		if y, err = next(); err == nil {
			x, err = p.operate(operator, x, y)
		}
	}
	return x, err
}

func (p *parser) signed() (*big.Rat, error) {
	if p.depth > maxNesting {
		return nil, fmt.Errorf("the expression is nested deeper than the limit of %d", maxNesting)
	}
	p.depth++
	defer func() { p.depth-- }()
	if sign := p.take("+", "-"); sign != "" {
		x, err := p.signed()
		if err != nil {
			return nil, err
		}
		return p.operate(sign, new(big.Rat), x)
	}
	x, err := p.operand()
	if err != nil || p.take("**", "^") == "" {
		return x, err
	}
	y, err := p.signed()
	if err != nil {
		return nil, err
	}
	return p.power(x, y)
}

func (p *parser) operand() (*big.Rat, error) {
	if p.take("(") != "" {
		x, err := p.sum()
		if err == nil && p.take(")") == "" {
			return nil, p.expected(`")"`)
		}
		return x, err
	}
	if name := namePattern.FindString(p.rest); name != "" {
		p.rest = p.rest[len(name):]
		return p.call(strings.ToLower(name))
	}
	return p.number()
}

func (p *parser) number() (*big.Rat, error) {
	match := numberPattern.FindStringSubmatch(p.rest)
	if match == nil {
		return nil, p.expected("a number")
	}
	p.rest = p.rest[len(match[0]):]
	// Atoi gives 0 for no exponent, and the nearest int for one out of range.
	if exponent, _ := strconv.Atoi(match[2]); exponent > maxDigits || exponent < -maxDigits {
		return nil, errTooLarge
	}
	x, _ := new(big.Rat).SetString(match[0]) // the pattern admits only what it reads
	return p.bounded(x)
}

func (p *parser) call(name string) (*big.Rat, error) {
	f, ok := p.function(name)
	if !ok {
		return nil, fmt.Errorf("%.40q is not known: the functions are %s", name, Functions)
	}
	if p.take("(") == "" {
		return nil, p.expected(`"("`)
	}
	var args []*big.Rat
	for more := true; more; more = p.take(",") != "" {
		x, err := p.sum()
		if err != nil {
			return nil, err
		}
		args = append(args, x)
	}
	if p.take(")") == "" {
		return nil, p.expected(`")"`)
	}
	if len(args) > f.maxArgs {
		return nil, fmt.Errorf("%s was given %d numbers, and takes at most %d", name, len(args), f.maxArgs)
	}
	return f.apply(args)
}

// take consumes and returns the first of the symbols that comes next, if any does.
func (p *parser) take(symbols ...string) string {
	p.skipSpace()
	for _, symbol := range symbols {
		if rest, ok := strings.CutPrefix(p.rest, symbol); ok {
			p.rest = rest
			return symbol
		}
	}
	return ""
}

func (p *parser) skipSpace() { p.rest = strings.TrimSpace(p.rest) }

func (p *parser) expected(what string) error {
	switch {
	case p.rest == "":
		return fmt.Errorf("expected %s at the end of the expression", what)
	case p.rest[0] == ',':
		return fmt.Errorf("expected %s at %.20q: write numbers without commas, as in 1234.5", what, p.rest)
	}
	return fmt.Errorf("expected %s at %.20q", what, p.rest)
}
