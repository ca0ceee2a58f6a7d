package openai

import (
	"bytes"
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

type call struct {
	id, name string
	args     []byte
	extra    json.RawMessage
	// namedAgain says that the name has come again since the last piece of the arguments.
	namedAgain bool
}

// calls joins the pieces of tool calls. A piece should carry its call's index, but some servers
// send none or always 0, some send empty or equal ids, and some repeat the name in every piece.
type calls struct {
	all []*call
	// latest has the last call seen under an index and id, and under an index alone.
	latest map[place]*call
}

type place struct {
	index int64
	id    string
}

func (cs *calls) add(piece gjson.Result) {
	index, id, name := piece.Get("index").Int(), piece.Get("id").Str, piece.Get("function.name").Str
	args := piece.Get("function.arguments").String() // an object comes as its raw text
	if id == "" && name == "" && args == "" && !piece.Get("extra_content").IsObject() {
		return
	}
	if cs.latest == nil {
		cs.latest = map[place]*call{}
	}
	c := cmp.Or(cs.latest[place{index, id}], cs.latest[place{index, ""}])
	switch {
	case c == nil || c.endsAt(id, name):
		c = cs.start(id, name)
	case (name != "" || c.namedAgain) && c.isWholeBefore(args):
		c = cs.start(c.id, c.name)
	default:
		c.namedAgain = args == "" && (c.namedAgain || name != "")
		c.id, c.name = cmp.Or(c.id, id), cmp.Or(c.name, name)
	}
	c.args = append(c.args, args...)
	if extra := piece.Get("extra_content"); extra.IsObject() {
		c.extra = json.RawMessage(extra.Raw)
	}
	cs.latest[place{index, c.id}], cs.latest[place{index, ""}] = c, c
}

func (cs *calls) start(id, name string) *call {
	c := &call{id: id, name: name}
	cs.all = append(cs.all, c)
	return c
}

// endsAt reports whether a piece with this id and name opens another call.
func (c *call) endsAt(id, name string) bool {
	return name != "" && c.name != "" && (name != c.name || id != "" && id != c.id)
}

// isWholeBefore reports whether c has a whole object of arguments, and next opens another.
func (c *call) isWholeBefore(next string) bool {
	return strings.HasPrefix(strings.TrimSpace(next), "{") && bytes.HasSuffix(bytes.TrimSpace(c.args), []byte("}")) && json.Valid(c.args)
}
