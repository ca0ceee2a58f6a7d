package model

import (
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/model/internal/schema"
)

// ToolSchema returns a tool's parameters in a form that providers accept: the root is an object
// with properties and no anyOf, oneOf, allOf, not or enum, and every array has items. The order of
// keys and the digits of numbers stay. The form may allow more than the original, so validate with that.
func ToolSchema(parameters json.RawMessage) json.RawMessage {
	accepted, _ := schema.Tool(parameters, schema.AnyTool)
	return accepted
}
