package placeholder

import (
	"errors"
	"slices"
)

const callbackName = "call.callback"

// WithCallback also offers a try's token.
func (v Values) WithCallback(token string) Values {
	v.callback = token
	return v
}

// CheckCallback refuses templates that ask for a token, unless their tool has one.
func CheckCallback(hasCallback bool, templates ...Template) error {
	for _, t := range templates {
		if !hasCallback && slices.Contains(t.names, callbackName) {
			return errors.New("{{call.callback}} has no value unless the tool has callback: true")
		}
	}
	return nil
}
