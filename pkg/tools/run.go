package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/toolpool-dev/toolpool/internal/toolkit/callback"
	"github.com/toolpool-dev/toolpool/internal/toolkit/room"
	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// CheckArgs returns the arguments as the tool should get them: coerced where its schema directs,
// with defaults filled in unless its spec has NoDefaults, and passed by its own checks.
// Bad arguments give an invalid_args error.
func (t *Tool) CheckArgs(raw json.RawMessage) (json.RawMessage, error) {
	if t.err != nil {
		return nil, t.err
	}
	checked, err := t.parameters.Check(raw)
	if err != nil {
		return nil, err
	}
	for _, check := range t.argChecks {
		if err := check(checked); err != nil {
			return nil, invalidArgs(err)
		}
	}
	return checked, nil
}

// Run makes one try with arguments from [Tool.CheckArgs]. Output that fails the tool's schema
// or its own checks gives a bad_output error, and a result's Content is never empty.
// The secrets that the tool was given are hidden in the result and the error.
// Run applies no timeout and recovers no panic: a worker does both.
func (t *Tool) Run(ctx context.Context, raw json.RawMessage) (result protocol.Result, err error) {
	err = hideSecrets(ctx, &result, t.run(ctx, raw, &result))
	return result, err
}

func hideSecrets(ctx context.Context, result *protocol.Result, err error) error {
	known := secrets.From(ctx).Known()
	*result = known.Result(*result)
	return known.Error(err)
}

// run sets result only if the try succeeds. Each copy of a result would take stack for as long as the tool runs.
func (t *Tool) run(ctx context.Context, raw json.RawMessage, result *protocol.Result) error {
	if t.err != nil {
		return t.err
	}
	ctx, leave, err := t.enterSession(ctx, raw)
	if err != nil {
		return err
	}
	defer func() { leave(err) }()
	given, err := t.handler(ctx, raw)
	if err != nil {
		return err
	}
	return t.accept(&given, result)
}

// accept sets result to what the handler has given, unless that is an error or fails the tool's checks.
func (t *Tool) accept(given, result *protocol.Result) error {
	switch {
	case given.Error != nil:
		return given.Error
	case given.Status == protocol.StatusError:
		return errors.New(given.Content)
	}
	checked := protocol.Result{
		Status: protocol.StatusOK, Content: given.Content, Value: given.Value, Parts: given.Parts, Artifact: given.Artifact,
	}
	if err := t.checkOutput(&checked); err != nil {
		return protocol.Errorf(protocol.KindBadOutput, "%w", err)
	}
	if strings.TrimSpace(checked.Content) == "" {
		checked.Content = defaultContent(checked)
	}
	*result = checked
	return nil
}

// Invoke checks args and makes one try, with no broker, retry or cache: it is for a tool's unit
// tests. A string or bytes are JSON text, and any other value is encoded as JSON.
// To give the tool a scope or meta, use [WithCall], and for secrets [WithSecrets].
//
// Within another tool's try its error never says NoEffect: that tool may already have had an effect,
// and would be retried if it returned the error.
func (t *Tool) Invoke(ctx context.Context, args any) (protocol.Result, error) {
	result, err := t.invoke(ctx, args)
	if outer := CallFrom(ctx); err != nil && outer.Attempt > 0 && outer.Name != "" && outer.Name != t.spec.Name {
		failure := protocol.Classify(err)
		failure.NoEffect = false
		return result, failure
	}
	return result, err
}

func (t *Tool) invoke(ctx context.Context, args any) (protocol.Result, error) {
	raw, err := asJSON(args)
	if err != nil {
		return protocol.Result{}, invalidArgs(err)
	}
	if raw, err = t.CheckArgs(raw); err != nil {
		return protocol.Result{}, err
	}
	call := CallFrom(ctx)
	call.Name, call.Args, call.Attempt = t.spec.Name, raw, max(call.Attempt, 1)
	if call.Key == "" {
		call.Key, call.Nonce = protocol.NewKey(protocol.NewID(), 0, 0), protocol.NewID()
	}
	if t.spec.Callback && CallbackToken(ctx) == "" {
		ctx = WithCallbackToken(ctx, callback.NewToken(call.Key))
	}
	ctx = t.withKeeper(ctx, call.Scope)
	// An outer tool has more to do, so its time must not go in a wait for room.
	return t.Run(room.With(WithCall(ctx, call), nil), raw)
}

func asJSON(args any) (json.RawMessage, error) {
	switch args := args.(type) {
	case string:
		return json.RawMessage(args), nil
	case []byte:
		return args, nil
	case json.RawMessage:
		return args, nil
	}
	return encode(args)
}

// checkOutput checks r. Under an output schema, a result that has only text gets its Value from that.
func (t *Tool) checkOutput(r *protocol.Result) error {
	if len(r.Value) > 0 && !json.Valid(r.Value) || len(r.Artifact) > 0 && !json.Valid(r.Artifact) {
		return errors.New("the result's value or artifact is not valid JSON")
	}
	if t.output != nil && !t.spec.Callback {
		given := cmp.Or(strings.TrimSpace(r.Content), defaultContent(*r))
		if len(r.Value) == 0 {
			r.Value = t.valueOf(r.Content)
		}
		if err := t.output.Validate(r.Value); err != nil {
			return fmt.Errorf("the output does not fit its schema: %w\nThe output was: %s", err, given)
		}
	}
	for _, check := range t.outputChecks {
		if err := check(*r); err != nil {
			return err
		}
	}
	return nil
}

// valueOf reads text as JSON, unless the output schema asks for a string.
func (t *Tool) valueOf(text string) json.RawMessage {
	if t.output.Allows("string") && !t.output.Allows("object") {
		quoted, _ := encode(text) // a string always encodes
		return quoted
	}
	return json.RawMessage(strings.TrimSpace(text))
}

// defaultContent is the text of a result that has none: providers refuse an empty one.
func defaultContent(r protocol.Result) string {
	var lines []string
	if len(r.Value) > 0 {
		lines = append(lines, string(r.Value))
	}
	for _, part := range r.Parts {
		lines = append(lines, fmt.Sprintf("[%s, %d bytes]", strings.TrimSpace(part.Name+" "+part.MediaType), len(part.Data)))
	}
	if len(lines) == 0 {
		return "(no output)"
	}
	return strings.Join(lines, "\n")
}
