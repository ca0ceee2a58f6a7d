package args

import (
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
)

// A report goes to a model, so its size must not follow that of the input.
const (
	maxFaults = 50
	maxQuoted = 80   // characters of one name or value
	maxFault  = 1000 // characters of one fault
)

// report words a validation error as "path: fault; path: fault", in a stable order.
func report(err error) string {
	failure, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err.Error()
	}
	return list(faults(failure), "; ")
}

func list(lines []string, separator string) string {
	slices.Sort(lines)
	lines = slices.Compact(lines)
	if more := len(lines) - maxFaults; more > 0 {
		lines = append(lines[:maxFaults], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(lines, separator)
}

func faults(e *jsonschema.ValidationError) (lines []string) {
	each := func(names []string, fault string) []string {
		for _, name := range names {
			lines = append(lines, at(append(slices.Clip(e.InstanceLocation), name), fault))
		}
		return lines
	}
	switch k := e.ErrorKind.(type) {
	case *kind.Required:
		return each(k.Missing, "is required")
	case *kind.AdditionalProperties:
		return each(k.Properties, "is not a known field")
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			lines = append(lines, faults(cause)...)
		}
		return lines
	case *kind.AnyOf, *kind.OneOf:
		if len(e.Causes) > 0 {
			return []string{cut(alternatives(e.Causes), maxFault)}
		}
	}
	return []string{at(e.InstanceLocation, cut(describe(e.ErrorKind), maxFault))}
}

func alternatives(branches []*jsonschema.ValidationError) string {
	var options []string
	for _, branch := range branches {
		options = append(options, "("+list(faults(branch), "; ")+")")
	}
	return "either " + list(options, " or ")
}

// describe rewords the library's messages where they would round a number or repeat a long input.
func describe(fault jsonschema.ErrorKind) string {
	switch k := fault.(type) {
	case *kind.Type:
		return fmt.Sprintf("must be %s, not %s", strings.Join(k.Want, " or "), k.Got)
	case *kind.Enum:
		return fmt.Sprintf("must be one of %s", Encode(k.Want))
	case *kind.Const:
		return fmt.Sprintf("must be %s", Encode(k.Want))
	case *kind.Minimum:
		return "must be at least " + decimal(k.Want)
	case *kind.Maximum:
		return "must be at most " + decimal(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + decimal(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + decimal(k.Want)
	case *kind.MultipleOf:
		return "must be a multiple of " + decimal(k.Want)
	case *kind.Pattern:
		return "must match the pattern " + k.Want
	case *kind.FalseSchema:
		return "is not allowed"
	}
	return fault.LocalizedString(message.NewPrinter(language.English))
}

func decimal(n *big.Rat) string {
	digits, _ := n.FloatPrec()
	return n.FloatString(digits)
}

// at puts a path such as items[2].sku before a fault.
func at(path []string, fault string) string {
	if len(path) == 0 {
		return fault
	}
	var text strings.Builder
	for _, step := range path {
		step = cut(step, maxQuoted)
		switch {
		case step == "" || strings.ContainsFunc(step, needsQuotes):
			text.WriteString("[" + strconv.Quote(step) + "]")
		case strings.Trim(step, "0123456789") == "":
			text.WriteString("[" + step + "]")
		default:
			text.WriteString("." + step)
		}
	}
	return cut(strings.TrimPrefix(text.String(), "."), maxFault) + ": " + fault
}

func needsQuotes(r rune) bool {
	return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("_-$", r)
}

// cut shortens text to at most limit characters and an ellipsis.
func cut(text string, limit int) string { return shorten.Chars(text, limit, "…") }
