package args

import (
	"bytes"
	"errors"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
)

// plain is a schema that says no more than the types of values and which fields there are, as most
// do. It can pass arguments in one reading that builds nothing. It never refuses any: what it does
// not pass goes to the validator, which coerces it or says what is wrong.
type plain struct {
	// kind is the one JSON type that it passes. With none, it passes nothing.
	kind   string
	items  *plain
	fields map[string]*plain
	// needed says that a field is required or has a default, and needs counts an object's fields that are.
	needed bool
	needs  int
}

var errNotPlain = errors.New("it needs the validator")

// newPlain reads a valid schema. Any part that has a keyword which is not known here passes nothing.
func newPlain(schema any) *plain {
	keywords, _ := schema.(map[string]any)
	_, hasDefault := keywords["default"]
	_, refers := keywords["$ref"] // to what may have a default
	p := &plain{needed: hasDefault || refers}
	for keyword := range keywords {
		switch keyword {
		case "type", "properties", "required", "items":
		case "title", "description", "default", "examples": // these check nothing
		case "additionalProperties": // a field that is not listed is never passed
		default:
			return p
		}
	}
	properties, _ := keywords["properties"].(map[string]any)
	required, _ := keywords["required"].([]any)
	for _, name := range required {
		if name, _ := name.(string); properties[name] == nil {
			return p
		}
	}
	p.fields = map[string]*plain{}
	for name, property := range properties {
		field := newPlain(property)
		if field.needed = field.needed || slices.Contains(required, any(name)); field.needed {
			p.needs++
		}
		p.fields[name] = field
	}
	if p.kind, _ = keywords["type"].(string); p.kind == "array" {
		p.items = newPlain(keywords["items"])
	}
	return p
}

// passes reports whether raw is sure to be valid, and to need no change.
func (p *plain) passes(raw []byte) bool {
	return read(raw, func(r *reader) error {
		if !p.value(r) {
			return errNotPlain
		}
		return nil
	}) == nil
}

func (p *plain) value(r *reader) bool {
	switch next := r.PeekKind(); {
	case next == '{' && p.kind == "object":
		return p.object(r)
	case next == '[' && p.kind == "array":
		return p.array(r)
	case next == '"' && p.kind == "string", (next == 't' || next == 'f') && p.kind == "boolean":
		return r.SkipValue() == nil
	case next == '0' && (p.kind == "number" || p.kind == "integer"):
		number, err := r.ReadValue()
		return err == nil && p.number(number)
	}
	return false
}

func (p *plain) number(text jsontext.Value) bool {
	return len(text) <= maxNumberLength && !bytes.ContainsAny(text, "eE") && (p.kind == "number" || !bytes.ContainsRune(text, '.'))
}

func (p *plain) object(r *reader) bool {
	if _, err := r.next(); err != nil {
		return false
	}
	missing := p.needs
	for r.PeekKind() == '"' {
		name, err := r.ReadValue() // the reader refuses a name that comes twice
		if err != nil || bytes.ContainsRune(name, '\\') {
			return false
		}
		field := p.fields[string(name[1:len(name)-1])]
		if field == nil || !field.value(r) {
			return false
		}
		if field.needed {
			missing--
		}
	}
	_, err := r.next()
	return err == nil && missing == 0
}

func (p *plain) array(r *reader) bool {
	if _, err := r.next(); err != nil {
		return false
	}
	for r.PeekKind() != ']' {
		if !p.items.value(r) {
			return false
		}
	}
	_, err := r.next()
	return err == nil
}
