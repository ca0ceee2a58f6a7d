package placeholder

import (
	"encoding/json"
	"errors"
	"strings"
)

// CheckKey refuses the template of a key that no call could fill in, or that would by mistake be the same for all calls.
// parameters is the tool's schema, or nil if that is not known yet.
func CheckKey(key string, parameters json.RawMessage) error {
	if strings.TrimSpace(key) == "" {
		return errors.New(`it is blank: write a key, such as "order {{order}}"`)
	}
	template, err := Parse(key)
	if err != nil {
		return err
	}
	if strings.ContainsAny(template.Fixed(), "{}") {
		return errors.New("it has braces that are no placeholder: write an argument's name as {{name}}")
	}
	// A schema that is closed and lists no properties, as an empty struct's is, has no argument to name.
	var schema struct {
		Properties           json.RawMessage
		AdditionalProperties any
	}
	if json.Unmarshal(parameters, &schema) == nil && schema.Properties == nil && schema.AdditionalProperties == false {
		parameters = json.RawMessage(`{"properties":{}}`)
	}
	_, err = Parameters(parameters, template)
	return err
}
