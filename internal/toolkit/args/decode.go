package args

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// The validator does exact arithmetic, in which 1e999999 takes a million digits.
const (
	maxNumberLength = 1000
	maxExponent     = 400
)

var errTooDeep = fmt.Errorf("it is nested more than %d levels deep", protocol.MaxNesting)

// reader reads one JSON value from memory.
type reader struct {
	source bytes.Buffer
	jsontext.Decoder
}

var readers = sync.Pool{New: func() any { return new(reader) }}

// read runs consume over raw, and makes sure that nothing follows what it took.
func read(raw []byte, consume func(*reader) error) error {
	r := readers.Get().(*reader)
	defer func() {
		r.open(nil) // lets go of raw
		readers.Put(r)
	}()
	r.open(raw)
	if err := consume(r); err != nil {
		return err
	}
	if len(bytes.Trim(raw[r.InputOffset():], " \t\r\n")) > 0 {
		return fmt.Errorf("more text follows the value, after byte %d", r.InputOffset())
	}
	return nil
}

func (r *reader) open(raw []byte) {
	r.source = *bytes.NewBuffer(raw)
	r.Reset(&r.source)
}

func (r *reader) next() (jsontext.Token, error) {
	token, err := r.ReadToken()
	if r.StackDepth() > protocol.MaxNesting {
		return token, errTooDeep
	}
	return token, err
}

// scan checks raw's syntax and depth, and builds nothing.
func scan(raw []byte) error {
	return read(raw, func(r *reader) error {
		for {
			if _, err := r.next(); err != nil || r.StackDepth() == 0 {
				return err
			}
		}
	})
}

// decode returns raw as maps, slices, strings, booleans, nil and json.Number.
func decode(raw []byte) (v any, err error) {
	err = read(raw, func(r *reader) error {
		v, err = r.value()
		return err
	})
	return v, err
}

func (r *reader) value() (any, error) {
	token, err := r.next()
	if err != nil {
		return nil, err
	}
	switch token.Kind() {
	case '{':
		return r.object()
	case '[':
		return r.array()
	case '"':
		return token.String(), nil
	case '0':
		return r.number(token.String())
	case 't', 'f':
		return token.Bool(), nil
	default:
		return nil, nil
	}
}

func (r *reader) object() (any, error) {
	object := map[string]any{}
	for {
		token, err := r.next()
		if err != nil || token.Kind() == '}' {
			return object, err
		}
		name := token.String()
		if object[name], err = r.value(); err != nil {
			return nil, err
		}
	}
}

func (r *reader) array() (any, error) {
	array := []any{}
	for r.PeekKind() != ']' {
		item, err := r.value()
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	_, err := r.next()
	return array, err
}

func (r *reader) number(text string) (any, error) {
	exponent := 0
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		exponent, _ = strconv.Atoi(text[i+1:]) // on overflow, the largest int of that sign
	}
	if len(text) > maxNumberLength || exponent > maxExponent || exponent < -maxExponent {
		return nil, errors.New(at(slices.Collect(r.StackPointer().Tokens()), fmt.Sprintf(
			"a number may have at most %d digits, and an exponent within ±%d", maxNumberLength, maxExponent)))
	}
	return json.Number(text), nil
}

// Encode is json.Marshal that leaves <, > and & as they are. It returns nil for what cannot be encoded.
func Encode(v any) json.RawMessage {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(v) // on an error it writes nothing
	return bytes.TrimSpace(out.Bytes())
}

// explain says why a text could not be read, in words that a model can act on.
func explain(err error) string {
	syntax, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF):
		return "the JSON ends too early, as if it was cut off"
	case errors.Is(err, jsontext.ErrDuplicateName):
		return at(slices.Collect(syntax.JSONPointer.Tokens()), "is given twice")
	case isSyntax:
		return fmt.Sprintf("not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err)
	}
	return err.Error()
}
