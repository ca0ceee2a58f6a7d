package api

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"os"
	"reflect"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/input/textfile"
	"github.com/toolpool-dev/toolpool/internal/server/auth"
)

// readBody takes any Content-Type, since curl labels JSON as a form.
func readBody(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(textfile.NewReader(r.Body))
	_, isLarge := errors.AsType[*http.MaxBytesError](err)
	switch {
	case auth.Withdrawn(r.Context()) != nil: // while the body was on its way
		return nil, auth.Withdrawn(r.Context())
	case err == nil, isLarge:
		return body, err
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refuse(http.StatusRequestTimeout, "the body came too slowly")
	}
	return nil, badRequest("cannot read the body: %v", err)
}

// readJSON fills a struct from the body, which may be empty, of a route that takes no query.
func readJSON(r *http.Request, into any) error {
	if err := readQuery(r, nil); err != nil {
		return err
	}
	body, err := readBody(r)
	if err != nil || len(bytes.TrimSpace(body)) == 0 {
		return err
	}
	return decode(body, into)
}

// decode refuses an unknown field, which may be a misspelt scope or id.
func decode(body []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && wrong.Field != "" {
		return badRequest("%.80q has a JSON %.40s where a %s belongs", wrong.Field, wrong.Value, jsonName(wrong.Type))
	}
	if err == nil && len(bytes.TrimSpace(body[decoder.InputOffset():])) > 0 {
		err = errors.New("more follows the first value")
	}
	if err != nil {
		return badRequest("the body must be one JSON object, with no fields but %s: %.200s", fieldsOf(into), strings.TrimPrefix(err.Error(), "json: "))
	}
	return nil
}

func jsonName(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Map:
		return "JSON object"
	case reflect.Bool:
		return "boolean"
	case reflect.Int:
		return "whole number"
	default:
		return "string"
	}
}

func fieldsOf(body any) string {
	var names []string
	for field := range reflect.TypeOf(body).Elem().Fields() {
		names = append(names, field.Tag.Get("json"))
	}
	return strings.Join(names, ", ")
}
