package args

import (
	"encoding/json"
	"errors"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	"github.com/tidwall/gjson"
)

// maxRepairs bounds how often Repair compiles. Each broken reference takes a round.
const maxRepairs = 50

// badPart is a place in a schema that keeps it from compiling.
type badPart struct {
	path []string
	// wantsObject marks a place for a schema or a map, which is emptied rather than removed:
	// a property that is removed may become forbidden.
	wantsObject bool
}

// Repair returns a schema that someone else wrote without the keywords that keep it from compiling,
// and a line on each. The rest keeps its order and its digits.
func Repair(schema json.RawMessage) (repaired json.RawMessage, dropped []string, err error) {
	for range maxRepairs {
		var document any
		if document, err = decode(schema); err != nil {
			return nil, nil, errors.New("not a JSON Schema: " + explain(err))
		}
		if _, err = compile(document); err == nil {
			slices.Sort(dropped)
			return schema, slices.Compact(dropped), nil
		}
		parts := badParts(document, err)
		if len(parts) == 0 {
			break
		}
		for _, part := range parts {
			schema, dropped = part.dropFrom(schema), append(dropped, at(part.path, "is not valid"))
		}
	}
	return nil, nil, explainCompile(err)
}

func (p badPart) dropFrom(schema []byte) []byte {
	var steps []string
	for _, step := range p.path {
		steps = append(steps, gjson.Escape(step))
	}
	// A bad item costs its whole list, as the others may mean something else without it.
	for !p.wantsObject && len(steps) > 1 && gjson.GetBytes(schema, strings.Join(steps[:len(steps)-1], ".")).IsArray() {
		steps = steps[:len(steps)-1]
	}
	switch {
	case len(steps) > 0 && p.wantsObject:
		return []byte(replaceAt(gjson.ParseBytes(schema), p.path, "{}"))
	case len(steps) > 0:
		return []byte(replaceAt(gjson.ParseBytes(schema), p.path[:len(steps)], ""))
	case p.wantsObject:
		return []byte(`{"type":"object"}`)
	}
	return schema
}

// replaceAt returns value with other JSON at a path, or without that member if the JSON is "".
func replaceAt(value gjson.Result, path []string, with string) string {
	if len(path) == 0 {
		return with
	}
	return MapMembers(value, func(name string, member gjson.Result) string {
		if name != path[0] {
			return member.Raw
		}
		return replaceAt(member, path[1:], with)
	})
}

// MapMembers returns an object or an array with the JSON that change gives for each member, and
// without those for which it gives "". An item's name is its index. Order and digits are kept,
// and any other value stays as it is.
func MapMembers(value gjson.Result, change func(name string, member gjson.Result) string) string {
	if value.Type != gjson.JSON {
		return value.Raw
	}
	var members []string
	for name, member := range value.ForEach {
		switch changed := change(name.String(), member); {
		case changed != "" && value.IsObject():
			members = append(members, name.Raw+":"+changed)
		case changed != "":
			members = append(members, changed)
		}
	}
	if value.IsObject() {
		return "{" + strings.Join(members, ",") + "}"
	}
	return "[" + strings.Join(members, ",") + "]"
}

func badParts(document any, err error) (parts []badPart) {
	if broken, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if failure, ok := errors.AsType[*jsonschema.ValidationError](broken.Err); ok && strings.TrimSuffix(broken.URL, "#") == schemaURL {
			parts = innermost(failure)
		}
	}
	walk(document, nil, func(schema map[string]any, path []string) {
		patterns, _ := schema["patternProperties"].(map[string]any)
		for source := range patterns {
			if _, err := compilePattern(source); err != nil {
				parts = append(parts, badPart{path: append(path, "patternProperties", source)})
			}
		}
		for _, keyword := range []string{"$schema", "$ref", "$dynamicRef"} {
			if target, ok := schema[keyword].(string); ok && cannotFollow(err, target) {
				parts = append(parts, badPart{path: append(path, keyword)})
			}
		}
	})
	return parts
}

// innermost returns the places of a failure's causes. Where a keyword has several forms, that
// which got furthest is taken as the one that was meant.
func innermost(failure *jsonschema.ValidationError) (parts []badPart) {
	if _, isName := failure.ErrorKind.(*kind.PropertyNames); isName { // the library gets its place wrong
		return nil
	}
	if len(failure.Causes) == 0 {
		misfit, ok := failure.ErrorKind.(*kind.Type)
		return []badPart{{failure.InstanceLocation, ok && slices.Contains(misfit.Want, "object")}}
	}
	_, isChoice := failure.ErrorKind.(*kind.AnyOf)
	for _, cause := range failure.Causes {
		inner := innermost(cause)
		if !isChoice {
			parts = append(parts, inner...)
		} else if parts == nil || inner != nil && len(inner[0].path) > len(parts[0].path) {
			parts = inner
		}
	}
	return parts
}

// cannotFollow reports whether err is about the target of a reference.
func cannotFollow(err error, target string) bool {
	endsWith := func(address, end string) bool {
		address, _ = url.PathUnescape(address)
		end, _ = url.PathUnescape(end)
		return end != "" && strings.HasSuffix(address, end)
	}
	if outside, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		document, _, _ := strings.Cut(target, "#")
		return document != "" && endsWith(strings.TrimSuffix(outside.URL, "/"), path.Base(document))
	}
	if missing, ok := errors.AsType[*jsonschema.JSONPointerNotFoundError](err); ok {
		return endsWith(missing.URL, target)
	}
	missing, ok := errors.AsType[*jsonschema.AnchorNotFoundError](err)
	return ok && endsWith(missing.Reference, target)
}
