package callfile

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"
)

// object is the fields of a JSON object, in order and with names in snake_case. A null is left out.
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
			o = append(o, field{snakeCase(name.Str), member})
		}
	}
	return o, o.checkUnique()
}

// checkUnique refuses a name with two values, as programs differ on which one counts.
func (o object) checkUnique() error {
	values := map[string]string{}
	for _, f := range o {
		if earlier, found := values[f.name]; found && earlier != f.value.Raw {
			return fmt.Errorf("this has %.40q twice: keep one", f.name)
		}
		values[f.name] = f.value.Raw
	}
	return nil
}

// snakeCase gives toolCall, ToolCall, tool-call and TOOL_CALL one spelling.
func snakeCase(name string) string {
	if !strings.ContainsFunc(name, func(r rune) bool { return r == '-' || unicode.IsUpper(r) }) {
		return name
	}
	var spelled strings.Builder
	var previous rune
	for _, r := range strings.ReplaceAll(name, "-", "_") {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spelled.WriteByte('_')
		}
		spelled.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return spelled.String()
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

// lists joins the lists under the names. A lone value is a list of one, as PowerShell writes such a list.
func (o object) lists(names ...string) (all []gjson.Result) {
	for _, name := range names {
		list := o.get(name)
		if list.Exists() && !list.IsArray() {
			all = append(all, list)
			continue
		}
		for _, element := range list.ForEach {
			all = append(all, element)
		}
	}
	return all
}

// without returns a copy of the object that lacks the named fields.
func (o object) without(names ...string) object {
	return slices.DeleteFunc(slices.Clone(o), func(f field) bool { return slices.Contains(names, f.name) })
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
