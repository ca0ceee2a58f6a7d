package placeholder

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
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

// longestKey is the longest key that is kept as it is.
const longestKey = 200

// Key fills in a key from a call and its arguments. One that comes out empty or long ends in a hash.
func Key(text string, call protocol.Call, args json.RawMessage) (string, error) {
	template, err := Parse(text)
	if err != nil {
		return "", err
	}
	values, err := NewValues(args, call)
	if err != nil {
		return "", err
	}
	key, err := template.Expand(values, Plain)
	if err != nil {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "%w", err)
	}
	if key == "" || len(key) > longestKey {
		key = fmt.Sprintf("%.40s#%.16x", key, sha256.Sum256([]byte(key)))
	}
	return key, nil
}
