package args

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// coerce converts v itself, not what it contains, to a type that s names.
func coerce(s *jsonschema.Schema, v any) (any, bool) {
	switch v := v.(type) {
	case string:
		if allows(s, "string") {
			break
		}
		if inner, err := decode([]byte(v)); err == nil && allows(s, typeOf(inner)) {
			inner, _ = coerce(s, inner)
			return inner, true
		}
	case json.Number:
		if strings.ContainsAny(string(v), ".eE") && !allows(s, "number") && allows(s, "integer") {
			return plainInteger(v)
		}
	}
	return v, false
}

// plainInteger writes 7.0 and 1e3 as typed languages read integers. It stops at 64 bits,
// so that a short exponent cannot swell the arguments.
func plainInteger(n json.Number) (any, bool) {
	exact, ok := new(big.Rat).SetString(string(n))
	if !ok || !exact.IsInt() || exact.Num().BitLen() > 64 {
		return n, false
	}
	return json.Number(exact.Num().String()), true
}

// allows reports whether s admits a JSON type, by its type keyword or else by its enum or const.
func allows(s *jsonschema.Schema, jsonType string) bool {
	var types []string
	switch {
	case s.Types != nil:
		types = s.Types.ToStrings()
	case s.Const != nil:
		types = []string{typeOf(*s.Const)}
	case s.Enum != nil:
		for _, v := range s.Enum.Values {
			types = append(types, typeOf(v))
		}
	default:
		return true
	}
	return slices.Contains(types, jsonType) || jsonType == "integer" && slices.Contains(types, "number")
}

func typeOf(v any) string {
	switch v := v.(type) {
	case map[string]any:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	case json.Number:
		if exact, ok := new(big.Rat).SetString(string(v)); ok && exact.IsInt() {
			return "integer"
		}
		return "number"
	default:
		return "null"
	}
}
