package pool

import (
	"context"
	"encoding/json"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Approval is someone's consent to a held call.
type Approval struct {
	// By says who, for the history.
	By string
	// Args, if set, replace the call's arguments.
	Args json.RawMessage
}

// Rejection is someone's refusal of a held call.
type Rejection struct {
	// By says who, for the history.
	By string
	// Reason is for the model to read.
	Reason string
}

// Approve queues a held call, and starts its deadline. A call that is not held is ErrConflict.
func (p *Pool) Approve(ctx context.Context, key protocol.Key, approval Approval) error {
	return p.dispatcher().Approve(ctx, key, approval.By, approval.Args)
}

// Reject ends a held call as denied. A call that is not held is ErrConflict.
func (p *Pool) Reject(ctx context.Context, key protocol.Key, rejection Rejection) error {
	return p.dispatcher().Reject(ctx, key, rejection.By, rejection.Reason)
}
