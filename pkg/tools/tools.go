// Package tools defines tools: functions that a model can call, each with a description, a
// schema for its arguments, and the policies that a pool applies to it.
//
// [New] makes a tool from a typed Go function, and [Raw] from a handler of raw JSON.
// [Tool.Invoke] calls one with no broker, for its unit tests.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/internal/toolkit/placeholder"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Handler runs one try of a call, whose arguments have been checked. It must return soon after ctx ends.
type Handler func(ctx context.Context, args json.RawMessage) (protocol.Result, error)

// Tool is a handler with its spec and its checks. It never changes, and is safe for concurrent use.
type Tool struct {
	definition
	spec       protocol.ToolSpec
	parameters *args.Schema
	output     *args.Schema // nil without an output schema
	err        error
}

// definition is a tool as its author wrote it, before defaults.
type definition struct {
	sessionHandle
	declared protocol.ToolSpec
	handler  Handler
	mistake  error // found by a constructor outside this package
	// inferenceErr says why the input type gave no schema. An explicit schema makes it moot.
	inferenceErr error
	argChecks    []func(json.RawMessage) error
	outputChecks []func(protocol.Result) error
	ready        func() error
	wantsSerial  bool // so that an empty key is a mistake
}

// Raw returns a tool that h serves. A mistake in its definition shows in [Tool.Err].
func Raw(spec protocol.ToolSpec, h Handler, opts ...Option) *Tool {
	return definition{declared: spec, handler: h}.build(opts)
}

// Invalid returns a tool whose [Tool.Err] wraps err. It lets a constructor built on [Raw] report its own checks as Raw does.
func Invalid(name string, err error) *Tool {
	return definition{declared: protocol.ToolSpec{Name: name}, mistake: fmt.Errorf("tool %s: %w", name, err)}.build(nil)
}

// With returns a copy of t with more options. Defaults that follow other settings, such as the
// deadline, are worked out anew.
func (t *Tool) With(opts ...Option) *Tool { return t.build(opts) }

// Err reports a mistake in the tool's definition, such as a missing description.
// A worker refuses such a tool, and calling it gives this error.
func (t *Tool) Err() error { return t.err }

// Spec returns the tool's spec, with defaults filled in. Do not change its slices.
func (t *Tool) Spec() protocol.ToolSpec { return t.spec }

// Ready returns nil if the tool can run now, and else the reason from its [ReadyWhen] check.
func (t *Tool) Ready() error {
	if t.ready == nil {
		return nil
	}
	return t.ready()
}

func (d definition) build(opts []Option) *Tool {
	d.declared.Invalidates = slices.Clone(d.declared.Invalidates)
	d.declared.Retry.On = slices.Clone(d.declared.Retry.On)
	d.argChecks, d.outputChecks = slices.Clip(d.argChecks), slices.Clip(d.outputChecks)
	for _, opt := range opts {
		opt(&d)
	}
	t := &Tool{definition: d, spec: d.declared.WithDefaults()}
	serial, _ := placeholder.Parse(t.spec.Serial) // compile reports a mistake
	t.spec.CachePerRun = t.spec.Cache > 0 && (t.spec.CachePerRun || placeholder.NameRun(serial))
	if t.err = cmp.Or(d.mistake, t.spec.Validate()); t.err != nil {
		return t
	}
	if err := t.compile(); err != nil {
		t.err = fmt.Errorf("tool %s: %w", t.spec.Name, err)
	}
	return t
}

func (t *Tool) compile() (err error) {
	if t.handler == nil {
		return errors.New("it needs a function to run")
	}
	if t.inferenceErr != nil && len(t.declared.Parameters) == 0 {
		return t.inferenceErr
	}
	if t.parameters, err = args.Parameters(t.spec); err != nil {
		return fmt.Errorf("parameters: %w", err)
	}
	if !t.parameters.Allows("object") {
		return errors.New("parameters: arguments are always an object, so use a struct, or a schema of type object")
	}
	if t.wantsSerial || t.spec.Serial != "" {
		if err := placeholder.CheckKey(t.spec.Serial, t.spec.Parameters); err != nil {
			return fmt.Errorf("serial: %w", err)
		}
	}
	if err := t.checkSessions(); err != nil {
		return fmt.Errorf("session: %w", err)
	}
	if len(t.spec.Output) > 0 {
		if t.output, err = args.Compile(t.spec.Output); err != nil {
			return fmt.Errorf("output: %w", err)
		}
	}
	return nil
}
