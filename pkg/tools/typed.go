package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	jsonv2 "github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	jsonv1 "github.com/go-json-experiment/json/v1"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// New returns a tool that fn serves. A mistake in its definition shows in [Tool.Err].
//
// The schema of its arguments follows In, a struct or a map. A field is required unless it is a
// pointer, has a default, or is tagged omitempty or omitzero. These tags add to a field's schema:
//
//	description:"Most orders to return."
//	default:"10"  enum:"open,shipped"  pattern:"^[A-Z]+$"  format:"date"
//	minimum:"1"  maximum:"100"  minLength:"1"  maxLength:"80"  minItems:"1"  maxItems:"20"
//
// An Out that is a string is the result's Content, and a [protocol.Result] is passed on.
// Anything else becomes the result's Value, with the same JSON as its Content.
func New[In, Out any](name, description string, fn func(context.Context, In) (Out, error), opts ...Option) *Tool {
	d := definition{declared: protocol.ToolSpec{Name: name, Description: description}}
	d.declared.Parameters, d.inferenceErr = infer(reflect.TypeFor[In]())
	if fn != nil {
		d.handler = func(ctx context.Context, raw json.RawMessage) (result protocol.Result, _ error) {
			in, err := decode[In](raw)
			if err != nil {
				return result, invalidArgs(err)
			}
			out, err := fn(ctx, in)
			if err == nil {
				err = setResult(&result, out)
			}
			return result, err
		}
	}
	return d.build(opts)
}

// decode reads arguments. A number in an untyped place becomes a json.Number, to keep its digits.
func decode[In any](raw json.RawMessage) (in In, err error) {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.UseNumber()
	err = decoder.Decode(&in)
	if misfit, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && misfit.Field != "" {
		err = fmt.Errorf("%s: %.80s does not fit in %s", misfit.Field, misfit.Value, misfit.Type)
	}
	return in, err
}

// numbers teaches the encoder the standard library's json.Number, which it would take for a string.
var numbers = jsonv2.MarshalFunc(func(n json.Number) ([]byte, error) { return json.Marshal(n) })

// encode is json.Marshal for a model to read: a nil slice is [], a nil map is {}, and < stays <.
func encode(v any) (json.RawMessage, error) {
	return jsonv2.Marshal(v, jsonv1.DefaultOptionsV1(), jsonv2.WithMarshalers(numbers),
		jsonv2.FormatNilSliceAsNull(false), jsonv2.FormatNilMapAsNull(false), jsontext.EscapeForHTML(false))
}

func setResult(result *protocol.Result, out any) error {
	switch out := out.(type) {
	case string:
		result.Content = out
	case protocol.Result:
		*result = out
	default:
		value, err := encode(out)
		if err != nil {
			return protocol.Errorf(protocol.KindBadOutput, "the output cannot be written as JSON: %w", err)
		}
		result.Content, result.Value = string(value), value
	}
	return nil
}
