package placeholder

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/internal/toolkit/scopedname"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// CheckKey refuses the template of a key that no call could fill in, or that would by mistake be the same for all calls.
// parameters is the tool's schema, or nil if that is not known yet.
func CheckKey(key string, parameters json.RawMessage) error {
	if strings.TrimSpace(key) == "" {
		return errors.New(`it is blank: write a key, such as "order {{order}}"`)
	}
	template, err := Parse(key)
	if unknown, ok := errors.AsType[*unknownError](err); ok {
		unknown.offered = offeredToKeys
	}
	if err != nil {
		return err
	}
	if slices.Contains(template.names, callbackName) {
		return errors.New("{{call.callback}} is a secret of one try, and cannot be in a key")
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
	if gjson.GetBytes(schema.Properties, gjson.Escape(key)).Exists() {
		return fmt.Errorf("it is the name of an argument, and would give every call the same key: write {{%s}}", key)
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
	// A thread keeps its line and its session, whichever token sends its next call.
	call.Thread = scopedname.Canonical(call.Scope, cmp.Or(call.Thread, call.Key.Run()))
	values, err := NewValues(args, call)
	if err != nil {
		return "", err
	}
	key, err := template.Expand(values, keyText)
	if err != nil {
		return "", protocol.Errorf(protocol.KindInvalidArgs, "%w", err)
	}
	if key == "" || len(key) > longestKey {
		key = fmt.Sprintf("%.40s#%.16x", key, sha256.Sum256([]byte(key)))
	}
	return key, nil
}

// keyText spells equal numbers alike, as 7 and 7.0 are one order.
func keyText(value Value) (string, error) {
	if _, err := strconv.ParseFloat(string(value.JSON), 64); err != nil || len(value.JSON) > longestKey || !strings.ContainsAny(value.Text, ".eE") {
		return value.Text, nil
	}
	if exact, _, err := big.ParseFloat(value.Text, 10, 1024, big.ToNearestEven); err == nil && exact.MantExp(nil) > -1024 {
		return exact.Text('f', -1), nil
	}
	return value.Text, nil
}
