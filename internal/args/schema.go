package args

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

const schemaURL = "tool:///schema.json"

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	root *jsonschema.Schema
}

// Compile compiles a JSON Schema, of draft 2020-12 unless it says otherwise.
// It follows no reference to a file or a URL.
func Compile(schema json.RawMessage) (*Schema, error) {
	document, err := decode(schema)
	if err != nil {
		return nil, errors.New("not a JSON Schema: " + explain(err))
	}
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	root, err := compiler.Compile(schemaURL)
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("the schema refers to %q, which is not loaded: put what it needs under $defs", outside.URL)
	}
	if broken, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, errors.New("not a valid JSON Schema: " + report(broken.Err))
	}
	if err != nil {
		return nil, fmt.Errorf("not a valid JSON Schema: %w", err)
	}
	return &Schema{root: root}, nil
}

// Check returns the arguments as a tool should get them: an object as for [Object], coerced
// where the schema directs, with defaults filled in. If nothing needs changing, it returns the
// bytes that it was given. Its error is of kind invalid_args, and names each bad field.
func (s *Schema) Check(raw json.RawMessage) (json.RawMessage, error) {
	raw = unwrap(raw)
	given, err := decode(raw)
	if err != nil {
		return nil, unreadable(err)
	}
	if raw[0] != '{' {
		return nil, notAnObject(raw)
	}
	fitted, changed := new(fitter).fit(s.root, given)
	err = s.root.Validate(fitted)
	switch {
	case err == nil && changed:
		return Object(encode(fitted)) // a value out of a string may have added depth
	case err == nil, changed && s.root.Validate(given) == nil: // a default may break a rule between fields
		return raw, nil
	}
	return nil, invalid(report(err))
}

// Validate checks any JSON value as it stands. Its error names each bad field, and has no kind.
func (s *Schema) Validate(raw json.RawMessage) error {
	v, err := decode(raw)
	if err != nil {
		return errors.New(explain(err))
	}
	if err := s.root.Validate(v); err != nil {
		return errors.New(report(err))
	}
	return nil
}

// Allows reports whether the schema's own type keyword admits the given JSON type.
func (s *Schema) Allows(jsonType string) bool {
	return allows(s.root, jsonType)
}
