package httptool

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"net/url"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// shape is a JSON value with placeholders in its strings. One of its fields is set.
type shape struct {
	object map[string]*shape
	list   []*shape
	text   *placeholder.Template
	fixed  json.RawMessage
}

func parseBody(source json.RawMessage) (*shape, error) {
	if !json.Valid(source) {
		return nil, errors.New("the body is not valid JSON")
	}
	s := new(shape)
	return s, s.UnmarshalJSON(bytes.TrimSpace(source))
}

func (s *shape) UnmarshalJSON(source []byte) error {
	switch source[0] {
	case '{':
		return json.Unmarshal(source, &s.object)
	case '[':
		return json.Unmarshal(source, &s.list)
	case '"':
		var text string
		if err := json.Unmarshal(source, &text); err != nil {
			return err
		}
		template, err := placeholder.Parse(text)
		s.text = &template
		return err
	}
	s.fixed = slices.Clone(source)
	return nil
}

func (s *shape) appendTemplates(all []placeholder.Template) []placeholder.Template {
	if s == nil {
		return all
	}
	for _, member := range s.object {
		all = member.appendTemplates(all)
	}
	for _, item := range s.list {
		all = item.appendTemplates(all)
	}
	if s.text != nil {
		all = append(all, *s.text)
	}
	return all
}

// fill returns a value for json.Marshal. A nil shape is null.
func (s *shape) fill(values placeholder.Values) (any, error) {
	switch {
	case s == nil:
		return nil, nil
	case s.object != nil:
		object := map[string]any{}
		for name, member := range s.object {
			if value, err := member.fill(values); err == nil {
				object[name] = value
			} else if !isAbsent(err) {
				return nil, err
			}
		}
		return object, nil
	case s.list != nil:
		list := []any{}
		for _, item := range s.list {
			if value, err := item.fill(values); err == nil {
				list = append(list, value)
			} else if !isAbsent(err) {
				return nil, err
			}
		}
		return list, nil
	case s.text == nil:
		return s.fixed, nil
	case s.text.Fixed() == "" && len(s.text.Names()) == 1:
		value, err := s.text.Expand(values, func(_ string, v placeholder.Value) (string, error) { return string(v.JSON), nil })
		return json.RawMessage(value), err
	}
	return s.text.Expand(values, placeholder.Plain)
}

// fillBody returns the body, if the request has one, and sets its Content-Type.
func (r *request) fillBody(values placeholder.Values, args json.RawMessage, header http.Header) (body []byte, err error) {
	var value any
	switch {
	case r.body != nil:
		value, err = r.body.fill(values)
	case slices.Contains([]string{http.MethodPost, http.MethodPut, http.MethodPatch}, r.method):
		value, err = r.unplaced(args)
	default:
		return nil, nil
	}
	if isAbsent(err) {
		return nil, protocol.Errorf(protocol.KindInvalidArgs, "%w", err)
	} else if err != nil {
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

// unplaced returns the arguments that no placeholder names.
func (r *request) unplaced(args json.RawMessage) (map[string]json.RawMessage, error) {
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
