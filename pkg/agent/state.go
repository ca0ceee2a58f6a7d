package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
)

// State is one typed value that is stored with a run, as JSON, and carried along its thread.
type State[T any] struct {
	Name string
	// Reduce merges an update into the value. Without it, an update replaces the value.
	Reduce func(value, update T) T
}

// States holds a run's state, by name.
type States map[string]json.RawMessage

// with returns s with changes laid over it. It changes neither, as middleware may still hold them.
func (s States) with(changes States) States {
	if len(changes) == 0 {
		return s
	}
	merged := States{}
	maps.Copy(merged, s)
	maps.Copy(merged, changes)
	return merged
}

// Get returns the value, which starts as T's zero. It panics if what is stored is no T; in a hook,
// that fails the run.
func (s State[T]) Get(from States) (value T) {
	if stored, ok := from[s.Name]; ok {
		if err := json.Unmarshal(stored, &value); err != nil {
			panic(fmt.Errorf("state %s is stored as another type than %T: %w", s.Name, value, err))
		}
	}
	return value
}

// Update is a change to one State, for a Command.
type Update struct {
	name  string
	apply func(States) (json.RawMessage, error)
}

// Update returns the change that merges update into the value.
func (s State[T]) Update(update T) Update {
	return Update{name: s.Name, apply: func(states States) (json.RawMessage, error) {
		if s.Reduce == nil {
			return json.Marshal(update)
		}
		return json.Marshal(s.Reduce(s.Get(states), update))
	}}
}

type contextKey[T any] struct{}

// WithContext gives a run's middleware a read-only value, one of each type. It is never stored,
// and no worker sees it: give it again to Resume.
func WithContext[T any](ctx context.Context, value T) context.Context {
	return context.WithValue(ctx, contextKey[T]{}, value)
}

// ContextFrom returns the value of type T from WithContext, if there is one.
func ContextFrom[T any](ctx context.Context) (T, bool) {
	value, ok := ctx.Value(contextKey[T]{}).(T)
	return value, ok
}
