package args

import (
	"maps"
	"slices"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// fitter walks a value beside its schema, coercing and filling in defaults. Its methods return
// the new value and whether it differs. They copy what they change, so an attempt can be dropped.
type fitter struct {
	noDefaults bool
	// filling holds the schemas whose defaults are being fitted, as a default may contain itself.
	filling []*jsonschema.Schema
}

// fit fits v to s. The schemas in applying led to s without a step into v; meeting one again is a cycle.
func (f *fitter) fit(s *jsonschema.Schema, v any, applying ...*jsonschema.Schema) (any, bool) {
	if s == nil || slices.Contains(applying, s) {
		return v, false
	}
	v, changed := coerce(s, v)
	keep := func(next any, differs bool) { v, changed = next, changed || differs }
	switch container := v.(type) {
	case map[string]any:
		keep(f.object(s, container))
	case []any:
		keep(f.array(s, container))
	}
	if s.Ref == nil && s.If == nil && len(s.AllOf)+len(s.AnyOf)+len(s.OneOf) == 0 {
		return v, changed
	}
	applying = append(applying, s)
	keep(f.fit(s.Ref, v, applying...))
	for _, part := range s.AllOf {
		keep(f.fit(part, v, applying...))
	}
	keep(f.choose(s.AnyOf, v, applying))
	keep(f.choose(s.OneOf, v, applying))
	if s.If != nil {
		branch := s.Else
		if accepts(s.If, v) {
			branch = s.Then
		}
		keep(f.fit(branch, v, applying...))
	}
	return v, changed
}

// choose fits v to the first branch that takes it as it is, or else to the first that takes it coerced.
func (f *fitter) choose(branches []*jsonschema.Schema, v any, applying []*jsonschema.Schema) (any, bool) {
	if i := slices.IndexFunc(branches, func(s *jsonschema.Schema) bool { return accepts(s, v) }); i >= 0 {
		branches = branches[i : i+1]
	}
	for _, branch := range branches {
		if fitted, changed := f.fit(branch, v, applying...); changed && accepts(branch, fitted) {
			return fitted, true
		}
	}
	return v, false
}

func (f *fitter) object(s *jsonschema.Schema, given map[string]any) (any, bool) {
	object, changed := given, false
	edit := func() map[string]any {
		if !changed {
			object, changed = maps.Clone(given), true
		}
		return object
	}
	for name, v := range given {
		// Models write null for an optional field that they mean to leave out.
		if field := s.Properties[name]; v == nil && field != nil && !slices.Contains(s.Required, name) && !accepts(field, nil) {
			delete(edit(), name)
		} else if fitted, differs := f.fit(fieldSchema(s, name), v); differs {
			edit()[name] = fitted
		}
	}
	for name, field := range s.Properties {
		if _, present := object[name]; present || f.noDefaults {
			continue
		}
		if v, ok := f.defaultOf(field); ok {
			edit()[name] = v
		}
	}
	return object, changed
}

func (f *fitter) array(s *jsonschema.Schema, given []any) (any, bool) {
	array, changed := given, false
	for i, item := range given {
		if fitted, differs := f.fit(itemSchema(s, i), item); differs {
			if !changed {
				array, changed = slices.Clone(given), true
			}
			array[i] = fitted
		}
	}
	return array, changed
}

// defaultOf returns s's default, unless s itself refuses it: generated schemas often give null for a string.
func (f *fitter) defaultOf(s *jsonschema.Schema) (any, bool) {
	declared := s.Default
	if declared == nil && s.Ref != nil {
		declared = s.Ref.Default
	}
	if declared == nil || slices.Contains(f.filling, s) {
		return nil, false
	}
	inner := fitter{filling: append(f.filling, s)}
	v, _ := inner.fit(s, *declared)
	return v, accepts(s, v)
}

// fieldSchema returns the schema that directs a field, or nil if none does or several patterns compete.
func fieldSchema(s *jsonschema.Schema, name string) *jsonschema.Schema {
	if field, ok := s.Properties[name]; ok {
		return field
	}
	field, _ := s.AdditionalProperties.(*jsonschema.Schema)
	matches := 0
	for pattern, candidate := range s.PatternProperties {
		if pattern.MatchString(name) {
			field = candidate
			matches++
		}
	}
	if matches > 1 {
		return nil
	}
	return field
}

// itemSchema returns the schema of an array's i-th item under any draft, or nil.
func itemSchema(s *jsonschema.Schema, i int) *jsonschema.Schema {
	first, rest := s.PrefixItems, s.Items2020
	switch items := s.Items.(type) {
	case *jsonschema.Schema:
		rest = items
	case []*jsonschema.Schema:
		first = items
		rest, _ = s.AdditionalItems.(*jsonschema.Schema)
	}
	if i < len(first) {
		return first[i]
	}
	return rest
}

func accepts(s *jsonschema.Schema, v any) bool { return s.Validate(v) == nil }
