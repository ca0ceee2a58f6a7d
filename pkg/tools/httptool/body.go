package httptool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"maps"
	"mime"
	"net/http"
	"net/url"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// bodyTemplate is a JSON value with placeholders in its strings.
type bodyTemplate struct {
	// tree is the decoded value, with a Template in place of each string. templates lists those.
	tree      any
	templates []placeholder.Template
}

func parseBody(parser placeholder.Parser, source json.RawMessage) (b *bodyTemplate, err error) {
	var document any
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	if !json.Valid(source) || decoder.Decode(&document) != nil {
		return nil, errors.New("the body is not valid JSON")
	}
	b = new(bodyTemplate)
	b.tree, err = replaceLeaves(document, func(text string) (any, error) {
		template, err := parser.Parse(text)
		b.templates = append(b.templates, template)
		return template, err
	})
	return b, err
}

// fill returns a value for json.Marshal.
func (b *bodyTemplate) fill(values placeholder.Values) (any, error) {
	return replaceLeaves(b.tree, func(text placeholder.Template) (any, error) {
		if text.Fixed() != "" || len(text.Names()) != 1 {
			return text.Expand(values, placeholder.Plain)
		}
		value, err := text.Expand(values, func(v placeholder.Value) (string, error) { return string(v.JSON), nil })
		return json.RawMessage(value), err
	})
}

// replaceLeaves copies decoded JSON with each leaf of type T replaced. It leaves out a member or an
// item whose argument is absent.
func replaceLeaves[T any](node any, replace func(T) (any, error)) (any, error) {
	switch node := node.(type) {
	case T:
		return replace(node)
	case map[string]any:
		object := map[string]any{}
		for _, name := range slices.Sorted(maps.Keys(node)) { // so that the same error is always the first
			if value, err := replaceLeaves(node[name], replace); err == nil {
				object[name] = value
			} else if !placeholder.IsAbsent(err) {
				return nil, err
			}
		}
		return object, nil
	case []any:
		list := []any{}
		for _, item := range node {
			if value, err := replaceLeaves(item, replace); err == nil {
				list = append(list, value)
			} else if !placeholder.IsAbsent(err) {
				return nil, err
			}
		}
		return list, nil
	}
	return node, nil
}

// fillBody returns the body, if the request has one, and sets its Content-Type.
func (r *request) fillBody(values placeholder.Values, args json.RawMessage, header http.Header) (body []byte, err error) {
	var value any
	switch {
	case r.body != nil:
		value, err = r.body.fill(values)
	case slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.method):
		value, err = r.unusedArgs(args)
	default:
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	if body, err = json.Marshal(value); err != nil {
		return nil, err
	}
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	if mediaType, _, _ := mime.ParseMediaType(header.Get("Content-Type")); mediaType == "application/x-www-form-urlencoded" {
		return asForm(body)
	}
	return body, nil
}

// unusedArgs returns the arguments that no placeholder names.
func (r *request) unusedArgs(args json.RawMessage) (map[string]json.RawMessage, error) {
	var rest map[string]json.RawMessage
	err := json.Unmarshal(protocol.ArgsFromText(string(args)), &rest)
	for _, template := range r.templates() {
		for _, name := range template.Names() {
			delete(rest, name)
		}
	}
	return rest, err
}

// asForm gives each member of a JSON object a field: a string's text, and otherwise its JSON.
func asForm(object []byte) ([]byte, error) {
	var members map[string]json.RawMessage
	if json.Unmarshal(object, &members) != nil {
		return nil, errors.New("the body of a form must be an object")
	}
	form := url.Values{}
	for name, member := range members {
		var text string
		if json.Unmarshal(member, &text) != nil {
			text = string(member)
		}
		form.Set(name, text)
	}
	return []byte(form.Encode()), nil
}
