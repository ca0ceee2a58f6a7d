package tools

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
)

// Serial gives each call a key, from a text with placeholders such as "order {{order}}". The calls of
// one scope that have equal keys run one at a time, in order of submission, whatever their tools.
//
// A placeholder names an argument, or is {{call.run}}, {{call.scope}} or {{call.meta.KEY}}.
// A call that has no value for one is refused.
func Serial(key string) Option {
	return func(d *definition) { d.declared.Serial, d.wantsSerial = key, true }
}

// checkSerial refuses a key that no call could fill in, or that would by mistake be the same for all calls.
func checkSerial(key string, parameters json.RawMessage) error {
	if strings.TrimSpace(key) == "" {
		return errors.New(`it is blank: write a key, such as "order {{order}}"`)
	}
	template, err := placeholder.Parse(key)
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
	_, err = placeholder.Parameters(parameters, template)
	return err
}
