package args

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/santhosh-tekuri/jsonschema/v6"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const schemaURL = "tool:///schema.json"

// Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	root  *jsonschema.Schema
	plain *plain
	// noDefaults leaves out what was not given.
	noDefaults bool
}

// Compile compiles a JSON Schema, of draft 2020-12 unless it says otherwise.
// It follows no reference to a file or a URL, and heeds OpenAPI's nullable.
func Compile(schema json.RawMessage) (*Schema, error) {
	document, err := decode(schema)
	if err != nil {
		return nil, errors.New("not a JSON Schema: " + explain(err))
	}
	root, err := compile(document) // first as it is, so that a fault is named where it was written
	if err != nil {
		return nil, explainCompile(err)
	}
	quick := newPlain(document)
	if bytes.Contains(schema, []byte(`nullable"`)) {
		walk(document, nil, admitNull)
		if withNulls, err := compile(document); err == nil { // unless a reference points into what has moved
			root = withNulls
		}
	}
	return &Schema{root: root, plain: quick}, nil
}

// Parameters compiles the schema of a tool's arguments, so that [Schema.Check] follows its spec.
func Parameters(spec protocol.ToolSpec) (*Schema, error) {
	schema, err := Compile(spec.Parameters)
	if err == nil {
		schema.noDefaults = spec.NoDefaults
	}
	return schema, err
}

func compile(document any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(schemaURL, document); err != nil {
		return nil, err
	}
	return compiler.Compile(schemaURL)
}

func explainCompile(err error) error {
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return fmt.Errorf("the schema refers to %q, which is not loaded: put what it needs under $defs", outside.URL)
	}
	if broken, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return errors.New("not a valid JSON Schema: " + report(broken.Err))
	}
	return fmt.Errorf("not a valid JSON Schema: %w", err)
}

// Check returns the arguments as a tool should get them: an object as for [Object], coerced
// where the schema directs, with defaults filled in. If nothing needs changing, it returns the
// bytes that it was given. Its error is of kind invalid_args, and names each bad field.
func (s *Schema) Check(raw json.RawMessage) (json.RawMessage, error) {
	raw = unwrap(raw)
	if raw[0] == '{' && s.plain.passes(raw) {
		return raw, nil
	}
	given, err := decode(raw)
	if err != nil {
		return nil, unreadable(err)
	}
	if raw[0] != '{' {
		return nil, notAnObject(raw)
	}
	fitted, changed := (&fitter{noDefaults: s.noDefaults}).fit(s.root, given)
	err = s.root.Validate(fitted)
	switch {
	case err == nil && changed:
		return Object(Encode(fitted)) // a value out of a string may have added depth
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
