package mcptool

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"golang.org/x/net/http/httpguts"
)

const paramHeader = "Mcp-Param-"

// headerPaths maps each header that a tool's schema asks for with x-mcp-header to the path of its
// argument. The SDK would look these up in its cache of the list, which is empty during a listing.
type headerPaths map[string]string

// collect adds the headers of a schema's properties. The protocol has a client refuse a tool with an invalid one.
func (h headerPaths) collect(schema gjson.Result, prefix string) error {
	for name, property := range schema.Get("properties").Map() {
		path := prefix + gjson.Escape(name)
		if mark := property.Get("x-mcp-header"); mark.Exists() {
			header := http.CanonicalHeaderKey(paramHeader + mark.Str)
			switch {
			case !httpguts.ValidHeaderFieldName(mark.Str):
				return fmt.Errorf("the x-mcp-header of %.80q cannot be the name of a header", name)
			case h[header] != "":
				return fmt.Errorf("two of its arguments have the x-mcp-header %.80q", mark.Str)
			case !fitsInHeader(property.Get("type")):
				return fmt.Errorf("%.80q has an x-mcp-header, but is not a string, an integer or a boolean", name)
			}
			h[header] = path
		}
		if err := h.collect(property, path+"."); err != nil {
			return err
		}
	}
	return nil
}

func fitsInHeader(types gjson.Result) bool {
	named := slices.DeleteFunc(types.Array(), func(t gjson.Result) bool { return t.Str == "null" })
	return len(named) == 1 && slices.Contains([]string{"string", "integer", "boolean"}, named[0].Str)
}

// of returns the headers for one call. An argument that is absent or null has none.
func (h headerPaths) of(args json.RawMessage) map[string]string {
	const opening, closing = "=?base64?", "?="
	headers := map[string]string{}
	for header, path := range h {
		value := gjson.GetBytes(args, path)
		if value.Type == gjson.Null {
			continue
		}
		text := value.String()
		if text != strings.TrimSpace(text) || strings.ContainsFunc(text, func(r rune) bool { return r < ' ' || r > '~' }) ||
			strings.HasPrefix(text, opening) && strings.HasSuffix(text, closing) {
			text = opening + base64.StdEncoding.EncodeToString([]byte(text)) + closing
		}
		headers[header] = text
	}
	return headers
}
