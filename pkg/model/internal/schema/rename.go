package schema

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
)

var (
	validProperty = regexp.MustCompile(`^[A-Za-z0-9_.-]{1,64}$`)
	notInProperty = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)
	// jsonString matches each string in a JSON text, and the colon after one that is a key.
	jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"(?:\s*:)?`)
)

// Renames maps the name of a property in a schema to its name in the copy.
type Renames map[string]string

// Apply renames the keys of arguments, at any depth. Every other byte stays.
func (r Renames) Apply(args json.RawMessage) json.RawMessage {
	if len(r) == 0 {
		return args
	}
	return jsonString.ReplaceAllFunc(args, func(token []byte) []byte {
		if name, ok := r[gjson.ParseBytes(token).Str]; ok && token[len(token)-1] == ':' {
			return []byte(encode(name) + ":")
		}
		return token
	})
}

// Undo gives arguments that were written for the copy their original keys.
func (r Renames) Undo(args json.RawMessage) json.RawMessage {
	back := Renames{}
	for original, renamed := range r {
		back[renamed] = original
	}
	return back.Apply(args)
}

// propertyName returns a name that Anthropic takes. A new one ends in a hash, so that it is no other key's.
func (c *copier) propertyName(name string) string {
	if validProperty.MatchString(name) {
		return name
	}
	if c.renames == nil {
		c.renames = Renames{}
	}
	readable := strings.Trim(notInProperty.ReplaceAllString(name, "_"), "_")
	c.renames[name] = fmt.Sprintf("%.55s_%.4x", readable, sha256.Sum256([]byte(name)))
	return c.renames[name]
}

// renameInvalidProperties mends each of the keywords in which a property's name can stand.
func renameInvalidProperties(s site) {
	switch s.keyword {
	case "properties":
		original, renamed := parseObject(s.value()), parseObject(gjson.Result{})
		for _, name := range original.keys {
			renamed.set(s.propertyName(name), original.values[name])
		}
		s.schema.set(s.keyword, renamed.String())
	case "required":
		names := []string{}
		for _, name := range texts(s.value()) {
			names = append(names, s.propertyName(name))
		}
		s.schema.set(s.keyword, encode(names))
	case "$ref":
		steps := strings.Split(s.value().Str, "/")
		for i := 1; i < len(steps); i++ {
			if steps[i-1] == "properties" {
				steps[i] = s.propertyName(unescape(steps[i]))
			}
		}
		s.schema.set(s.keyword, encode(strings.Join(steps, "/")))
	}
}
