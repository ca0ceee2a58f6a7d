package callfile

import (
	"errors"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"
)

// object is the fields of a JSON object, in order and with names in lower case. A null is left out.
type object []field

type field struct {
	name  string
	value gjson.Result
}

func objectOf(value gjson.Result) (object, error) {
	if !value.IsObject() {
		return nil, errors.New("expected a JSON object, such as " + example)
	}
	o := make(object, 0, 4)
	for name, member := range value.ForEach {
		if member.Type != gjson.Null {
			o = append(o, field{strings.ToLower(name.Str), member})
		}
	}
	return o, nil
}

// get returns the field with the first of the names that the object has.
func (o object) get(names ...string) gjson.Result {
	for _, name := range names {
		for _, f := range o {
			if f.name == name {
				return f.value
			}
		}
	}
	return gjson.Result{}
}

// textOf returns a string's text, or a number or a boolean as it is written.
func textOf(what string, value gjson.Result) (string, error) {
	switch value.Type {
	case gjson.JSON:
		return "", fmt.Errorf("%s must be a string", what)
	case gjson.String:
		return strings.Clone(value.Str), nil // a substring would keep the whole value alive
	default:
		return strings.Clone(value.Raw), nil
	}
}
