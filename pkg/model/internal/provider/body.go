package provider

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/tidwall/gjson"

	"github.com/toolpool-dev/toolpool/pkg/model"
)

// Object is a JSON object in a request.
type Object = map[string]any

// encode returns a request's body, with the user's extra fields laid over it.
func encode(body, extra Object) ([]byte, error) {
	fields, err := json.Marshal(extra)
	if err != nil {
		return nil, &model.Error{Message: "an extra field is not valid JSON: " + err.Error()}
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(overlay(body, gjson.ParseBytes(fields))); err != nil {
		return nil, &model.Error{Message: "the request is not valid JSON: " + err.Error()}
	}
	return out.Bytes(), nil
}

// overlay sets each of the fields, and removes those that are null. An object adds to the one that
// is there, so that text.verbosity leaves text.format alone, unless its type makes it a whole value.
func overlay(base Object, fields gjson.Result) Object {
	if !fields.IsObject() {
		return base
	}
	out := maps.Clone(base)
	for name, value := range fields.ForEach {
		switch inner, isObject := out[name.Str].(Object); {
		case value.Type == gjson.Null:
			delete(out, name.Str)
		case isObject && value.IsObject() && !value.Get("type").Exists():
			out[name.Str] = overlay(inner, value)
		default:
			out[name.Str] = json.RawMessage(value.Raw)
		}
	}
	return out
}
