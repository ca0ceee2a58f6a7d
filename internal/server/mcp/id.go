package mcp

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// idField is where in _meta a client names its call, so that sending it again attaches.
const idField = "toolpool/id"

// chosenKey returns the key for the id in a request's _meta, or "" if it has none.
// Each scope has its own ids, since clients that count from 1 would else meet.
func (m *request) chosenKey(meta sdk.Meta) (protocol.Key, error) {
	given := meta[idField]
	if given == nil {
		return "", nil
	}
	id, _ := given.(string)
	if id == "" {
		return "", &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: idField + ` in _meta must be text that is not empty, such as "order-1042"`}
	}
	sum := sha256.Sum256(fmt.Appendf(nil, "%d:%s%s", len(m.opts.Scope), m.opts.Scope, id))
	return protocol.NewKey("mcp-id-"+hex.EncodeToString(sum[:16]), 0, 0), nil
}

func idConflict(meta sdk.Meta, err error) error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf("%s %.80q belongs to another call, so nothing ran: %v", idField, meta[idField], err)}
}
