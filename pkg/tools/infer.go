package tools

import (
	"cmp"
	"encoding"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// infer returns the schema of the JSON that decodes into t.
func infer(t reflect.Type) (json.RawMessage, error) {
	schema, err := jsonschema.ForType(t, nil)
	if err != nil {
		return nil, fmt.Errorf("%w; change the type, or give a schema with tools.Parameters", err)
	}
	if err := refine(schema, t); err != nil {
		return nil, err
	}
	if reflect.DeepEqual(schema, &jsonschema.Schema{}) {
		schema.Type = "object"
	}
	return json.Marshal(schema)
}

// refine walks t beside its inferred schema, applying struct tags and the forms of special types.
func refine(s *jsonschema.Schema, t reflect.Type) error {
	// Some providers refuse a list of types, and a null in an optional field is dropped anyway.
	if len(s.Types) > 0 {
		s.Type, s.Types = s.Types[len(s.Types)-1], nil
	}
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if special, ok := specialForm(t); ok {
		*s = special
		return nil
	}
	switch t.Kind() {
	case reflect.Slice, reflect.Array:
		return refine(s.Items, t.Elem())
	case reflect.Map:
		return refine(s.AdditionalProperties, t.Elem())
	case reflect.Struct:
		for _, field := range reflect.VisibleFields(t) {
			if err := refineField(s, field); err != nil {
				return fmt.Errorf("field %s: %w", field.Name, err)
			}
		}
	}
	return nil
}

// specialForm returns the schema of a type whose JSON does not follow its Go structure.
func specialForm(t reflect.Type) (jsonschema.Schema, bool) {
	pointer := reflect.PointerTo(t)
	switch {
	case t == reflect.TypeFor[time.Time]():
		return jsonschema.Schema{Type: "string", Format: "date-time"}, true
	case t == reflect.TypeFor[json.Number]():
		return jsonschema.Schema{Type: "number"}, true
	case t == reflect.TypeFor[big.Int]():
		return jsonschema.Schema{Type: "integer"}, true
	case pointer.Implements(reflect.TypeFor[encoding.TextUnmarshaler]()):
		return jsonschema.Schema{Type: "string"}, true
	case pointer.Implements(reflect.TypeFor[json.Unmarshaler]()):
		return jsonschema.Schema{}, true
	case t.Kind() == reflect.Slice && t.Elem().Kind() == reflect.Uint8:
		return jsonschema.Schema{Type: "string", ContentEncoding: "base64"}, true
	}
	return jsonschema.Schema{}, false
}

func refineField(parent *jsonschema.Schema, field reflect.StructField) error {
	tag := field.Tag.Get("json")
	name, options, _ := strings.Cut(tag, ",")
	if field.Anonymous && name != "" {
		return errors.New("an embedded field cannot have a JSON name: give it a Go name too")
	}
	if field.Anonymous || !field.IsExported() || tag == "-" {
		return nil
	}
	name = cmp.Or(name, field.Name)
	// Each field starts from its own schema, as an embedded struct may bring a second of this name.
	s, err := jsonschema.ForType(field.Type, nil)
	if err != nil {
		return err
	}
	if err := refine(s, field.Type); err != nil {
		return err
	}
	if slices.Contains(strings.Split(options, ","), "string") {
		*s = jsonschema.Schema{Type: "string"}
	}
	if err := applyTags(s, field.Tag); err != nil {
		return err
	}
	parent.Properties[name] = s
	if s.Default != nil || field.Type.Kind() == reflect.Pointer {
		parent.Required = slices.DeleteFunc(parent.Required, func(required string) bool { return required == name })
	}
	return nil
}
