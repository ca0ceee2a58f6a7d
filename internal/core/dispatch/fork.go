package dispatch

import (
	"context"
	"encoding/json"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// specFor returns a tool's spec as it holds for one call, which may need an approval that others do not.
func specFor(call protocol.Call, spec protocol.ToolSpec) protocol.ToolSpec {
	spec.Approval = lifecycle.NeedsApproval(spec, call.ForkOf != "") || call.MayRepeat != ""
	return spec
}

// ComparableArgs returns a text that is the same for arguments which mean the same to a tool, whatever their
// order, their spelling, and the defaults that they leave out.
func (d *Dispatcher) ComparableArgs(spec protocol.ToolSpec, raw json.RawMessage) string {
	object, err := args.Object(raw)
	if err != nil {
		return string(raw)
	}
	spec.NoDefaults = false
	object, _ = d.coerce(spec, object) // arguments that do not fit are compared as they are
	text, err := jsontext.AppendFormat(nil, object, jsontext.ReorderRawObjects(true), jsontext.CanonicalizeRawFloats(true))
	if err != nil {
		return string(object)
	}
	return string(text)
}

// MaySee reports whether the token in ctx, if there is one, may see what a scope has.
func MaySee(ctx context.Context, scope string) bool {
	own := tokenOf(ctx).Scope
	return own == "" || own == scope
}
