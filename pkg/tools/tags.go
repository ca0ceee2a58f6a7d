package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
)

// applyTags adds a field's struct tags to its schema. On a list, the tags that bound a single
// value apply to its items.
func applyTags(s *jsonschema.Schema, tags reflect.StructTag) error {
	s.Description = cmp.Or(tags.Get("description"), tags.Get("jsonschema"))
	item := s
	for item.Items != nil {
		item = item.Items
	}
	item.Format = cmp.Or(tags.Get("format"), item.Format)
	for _, rule := range []struct {
		tag    string
		on     *jsonschema.Schema
		types  []string
		target any
	}{
		{"minimum", item, []string{"integer", "number"}, &item.Minimum},
		{"maximum", item, []string{"integer", "number"}, &item.Maximum},
		{"minLength", item, []string{"string"}, &item.MinLength},
		{"maxLength", item, []string{"string"}, &item.MaxLength},
		{"pattern", item, []string{"string"}, &item.Pattern},
		{"minItems", s, []string{"array"}, &s.MinItems},
		{"maxItems", s, []string{"array"}, &s.MaxItems},
	} {
		text, ok := tags.Lookup(rule.tag)
		if !ok {
			if strings.Contains(" "+string(tags), " "+rule.tag+`:"`) {
				return fmt.Errorf(`the %s tag cannot be read: in a tag, write each \ as \\`, rule.tag)
			}
			continue
		}
		if !slices.Contains(rule.types, rule.on.Type) {
			return fmt.Errorf("the %s tag is for a field of type %s", rule.tag, strings.Join(rule.types, " or "))
		}
		if pattern, ok := rule.target.(*string); ok {
			*pattern = text
		} else if json.Unmarshal([]byte(text), rule.target) != nil {
			return fmt.Errorf("the %s tag needs a number, not %q", rule.tag, text)
		}
	}
	if err := applyEnum(item, tags); err != nil {
		return err
	}
	return applyDefault(s, tags)
}

func applyEnum(s *jsonschema.Schema, tags reflect.StructTag) error {
	list, ok := tags.Lookup("enum")
	if !ok {
		return nil
	}
	var values []any
	for text := range strings.SplitSeq(list, ",") {
		value, err := literal(s, strings.TrimSpace(text))
		if err != nil {
			return fmt.Errorf("enum value %q: %w", text, err)
		}
		values = append(values, value)
	}
	s.Enum = values
	return nil
}

func applyDefault(s *jsonschema.Schema, tags reflect.StructTag) (err error) {
	text, ok := tags.Lookup("default")
	if !ok {
		return nil
	}
	if s.Default, err = literal(s, text); err != nil {
		return fmt.Errorf("default %q: %w", text, err)
	}
	return nil
}

// literal reads a value that must fit s from a tag: bare text for a string, and JSON otherwise.
func literal(s *jsonschema.Schema, text string) (json.RawMessage, error) {
	value := json.RawMessage(text)
	if s.Type == "string" {
		value, _ = encode(text) // a string always encodes
	}
	source, err := json.Marshal(s)
	if err != nil {
		return nil, err
	}
	schema, err := args.Compile(source)
	if err != nil {
		return nil, err
	}
	return value, schema.Validate(value)
}
