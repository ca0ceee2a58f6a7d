package api

import (
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/input/duration"
)

// params has a parser for each query parameter that a route takes.
type params map[string]func(text string) error

// readQuery refuses an unknown parameter, which may be a misspelt filter. An empty one counts as absent.
func readQuery(r *http.Request, known params) error {
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil {
		return badRequest("cannot read the query: %v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		parse := known[name]
		if parse == nil {
			return badRequest("this route takes no query parameter %.40q, only %v", name, slices.Sorted(maps.Keys(known)))
		}
		for _, value := range slices.DeleteFunc(query[name], func(value string) bool { return value == "" }) {
			if err := parse(value); err != nil {
				return badRequest("%s: %v", name, err)
			}
		}
	}
	return nil
}

// readFilters is readQuery for a list. A scope or thread that is empty or repeated is a caller's slip,
// which would show it the rows of other tenants.
func readFilters(r *http.Request, known params) error {
	for _, name := range []string{"scope", "thread"} {
		if values := r.URL.Query()[name]; len(values) > 1 || slices.Contains(values, "") {
			return badRequest("%s: give one that is not empty, or to pick all, leave it out", name)
		}
	}
	return readQuery(r, known)
}

func text[T ~string](into *T) func(string) error {
	return func(value string) error {
		*into = T(value)
		return nil
	}
}

func oneOf[T ~string](into *T, choices ...T) func(string) error {
	return func(value string) error {
		*into = T(value)
		if !slices.Contains(choices, *into) {
			return fmt.Errorf("%.40q is not one of %v", value, choices)
		}
		return nil
	}
}

func boolean(into *bool) func(string) error {
	return func(value string) (err error) {
		*into, err = strconv.ParseBool(value)
		if err != nil {
			return fmt.Errorf("%.40q is neither true nor false", value)
		}
		return nil
	}
}

const (
	defaultPage = 50
	maxPage     = 1000
)

func pageSize(into *int) func(string) error {
	return func(value string) (err error) {
		*into, err = strconv.Atoi(value)
		if err != nil || *into < 1 || *into > maxPage {
			return fmt.Errorf("%.40q is not a number from 1 to %d", value, maxPage)
		}
		return nil
	}
}

// instant reads a time, or how long before now it was.
func instant(into *time.Time, now time.Time) func(string) error {
	return func(value string) error {
		ago, err := duration.Parse(value)
		*into = now.Add(-ago)
		if err != nil {
			*into, err = time.Parse(time.RFC3339, strings.Replace(value, " ", "+", 1)) // a bare + arrives as a space
		}
		if err != nil {
			return fmt.Errorf("%.40q is neither a time, such as 2026-01-31T09:00:00Z, nor an age, such as 15m", value)
		}
		return nil
	}
}

func pair(into *map[string]string) func(string) error {
	return func(text string) error {
		key, value, ok := strings.Cut(text, "=")
		if !ok {
			return errors.New("write KEY=VALUE, such as user=ada")
		}
		if *into == nil {
			*into = map[string]string{}
		}
		(*into)[key] = value
		return nil
	}
}
