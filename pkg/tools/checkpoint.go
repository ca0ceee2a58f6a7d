package tools

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
)

// MaxCheckpointBytes bounds a checkpoint's JSON.
const MaxCheckpointBytes = 64 << 10

type checkpointKey struct{}

// WithCheckpoints returns a context whose checkpoints go to keep, on the goroutine that makes them.
// A worker does this for each try.
func WithCheckpoints(ctx context.Context, keep func(context.Context, json.RawMessage) error) context.Context {
	return context.WithValue(ctx, checkpointKey{}, keep)
}

// Checkpoint keeps state, as JSON, for the call's next try on any worker. It does not make a side effect repeatable.
//
// It waits until the state is stored, for a few seconds at most, and not at all if ctx has ended or the
// last one was stored within a tenth of a second. The newest is then stored soon after.
// An error says that the state was not taken: it is too large, the try is over, or the pool has format 1.
// A [Secret] in the state is hidden, so the next try must ask for it again. Outside a worker it does nothing.
func Checkpoint(ctx context.Context, state any) error {
	data, err := json.Marshal(state)
	if err != nil {
		return fmt.Errorf("a checkpoint must be JSON: %w", err)
	}
	if keep, ok := ctx.Value(checkpointKey{}).(func(context.Context, json.RawMessage) error); ok {
		return keep(ctx, secrets.From(ctx).Known().JSON(data))
	}
	return nil
}

// LastCheckpoint decodes into state the last checkpoint of the call's earlier tries. If there is none, it leaves state as it is.
func LastCheckpoint(ctx context.Context, state any) error {
	last := CallFrom(ctx).Checkpoint
	if last == nil {
		return nil
	}
	if err := json.Unmarshal(last, state); err != nil {
		return fmt.Errorf("reading the last checkpoint: %w", err)
	}
	return nil
}
