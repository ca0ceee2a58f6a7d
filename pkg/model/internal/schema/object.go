package schema

import (
	"encoding/json"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// object is a JSON object that keeps its keys in order, which is the order that a model fills them in.
type object struct {
	keys   []string
	values map[string]string // raw JSON
}

// parseObject reads anything but an object as an empty one.
func parseObject(node gjson.Result) *object {
	o := &object{values: map[string]string{}}
	if node.IsObject() {
		for key, value := range node.ForEach {
			o.set(key.Str, value.Raw)
		}
	}
	return o
}

func (o *object) get(key string) gjson.Result { return gjson.Parse(o.values[key]) }

func (o *object) object(key string) *object { return parseObject(o.get(key)) }

// at follows a reference within the object, such as "#/$defs/Order".
func (o *object) at(ref string) (node gjson.Result) {
	for step := range strings.SplitSeq(strings.TrimPrefix(ref, "#/"), "/") {
		node = o.get(unescape(step))
		o = parseObject(node)
	}
	return node
}

// unescape returns the key that one step of a reference names.
func unescape(step string) string {
	if plain, err := url.PathUnescape(step); err == nil {
		step = plain
	}
	return strings.NewReplacer("~1", "/", "~0", "~").Replace(step)
}

func (o *object) has(keys ...string) bool {
	return slices.ContainsFunc(keys, func(key string) bool { return o.values[key] != "" })
}

// is reports whether a schema's type is the given one, or a list that holds it.
func (o *object) is(jsonType string) bool { return slices.Contains(texts(o.get("type")), jsonType) }

func (o *object) set(key, raw string) {
	if _, ok := o.values[key]; !ok {
		o.keys = append(o.keys, key)
	}
	o.values[key] = raw
}

func (o *object) remove(keys ...string) {
	o.keys = slices.DeleteFunc(o.keys, func(key string) bool { return slices.Contains(keys, key) })
	for _, key := range keys {
		delete(o.values, key)
	}
}

func (o *object) String() string {
	members := make([]string, len(o.keys))
	for i, key := range o.keys {
		members[i] = encode(key) + ":" + o.values[key]
	}
	return "{" + strings.Join(members, ",") + "}"
}

func encode[T string | []string](value T) string {
	raw, _ := json.Marshal(value) // strings always encode
	return string(raw)
}

// texts reads a string, or a list of them.
func texts(node gjson.Result) (all []string) {
	for _, item := range node.Array() {
		all = append(all, item.Str)
	}
	return all
}
