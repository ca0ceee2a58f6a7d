package agent

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// maxIDBytes is far above any provider's call ids.
const maxIDBytes = 256

// draft is a step in the making. If the step fails, all of it is dropped.
type draft struct {
	driver *driver
	// run is the run as the step has left it so far.
	run  Run
	step store.Step
	// jumped says that a command has chosen the next step.
	jumped bool
}

func (d *driver) newDraft() *draft {
	return &draft{driver: d, step: store.Step{Status: protocol.RunRunning}, run: d.rec.view()}
}

func (n *draft) view() Run {
	run := n.run
	run.Messages, run.Usage = slices.Clip(run.Messages), n.driver.currentUsage()
	return run
}

// runHooks runs one hook of each middleware until one jumps. If none does, the run goes on to the step in then.
func (n *draft) runHooks(ctx context.Context, name string, backward bool, pick func(Middleware) Hook, then Jump) error {
	order := slices.All(n.driver.config.Middleware)
	if backward {
		order = slices.Backward(n.driver.config.Middleware)
	}
	for _, m := range order {
		hook := pick(m)
		if hook == nil || n.jumped {
			continue
		}
		command, err := hook(ctx, n.view())
		if err == nil {
			err = n.apply(command)
		}
		if err != nil {
			return fmt.Errorf("middleware %s, in %s: %w", m.Name, name, err)
		}
	}
	n.defaultNext(then)
	return nil
}

// defaultNext sets the next step unless a command has. Open calls always come first.
func (n *draft) defaultNext(then Jump) {
	switch {
	case n.jumped:
	case len(openCalls(n.run.Messages)) > 0:
		n.step.Next = string(ToTools)
	default:
		n.step.Next = string(then)
	}
}

func (n *draft) apply(commands ...Command) error {
	for _, command := range commands {
		if err := n.update(command.Updates); err != nil {
			return err
		}
		for _, message := range command.Messages {
			if err := n.add(message); err != nil {
				return err
			}
		}
		if err := n.jump(command.Goto); err != nil {
			return err
		}
	}
	return nil
}

func (n *draft) update(updates []Update) error {
	for _, update := range updates {
		value, err := update.apply(n.run.State)
		if err != nil {
			return fmt.Errorf("state %s: %w", update.name, err)
		}
		change := States{update.name: value}
		n.run.State, n.step.State = n.run.State.with(change), States(n.step.State).with(change)
	}
	return nil
}

// jump keeps the first jump of a step.
func (n *draft) jump(to Jump) error {
	switch {
	case to == "" || n.jumped:
		return nil
	case to == ToTools && len(openCalls(n.run.Messages)) == 0:
		return errors.New("cannot jump to the tools: the last message has no calls")
	case to == ToModel, to == ToEnd:
		n.skipOpenCalls()
	case to != ToTools:
		return fmt.Errorf("cannot jump to %q", to)
	}
	n.step.Next, n.jumped = string(to), true
	return nil
}

// add appends a user's or an assistant's message.
func (n *draft) add(message protocol.Message) error {
	limit := n.driver.config.MaxCallsPerTurn
	switch {
	case message.Role != protocol.RoleUser && message.Role != protocol.RoleAssistant:
		return fmt.Errorf("a message's role is %q, and must be user or assistant", message.Role)
	case len(message.Calls) > limit:
		return fmt.Errorf("the model asked for %d calls in one turn, and the limit is %d", len(message.Calls), limit)
	case len(message.Calls) > 0 && (message.Role == protocol.RoleUser || n.jumped && Jump(n.step.Next) != ToTools):
		return errors.New("a message has calls that could never run")
	}
	n.skipOpenCalls()
	if message.Role == protocol.RoleAssistant {
		message.Calls = storable(message.Calls, n.run.Messages, n.driver.rec.thread.unread)
		n.run.Turns++
	}
	n.append(message)
	return nil
}

func (n *draft) append(messages ...protocol.Message) {
	n.run.Messages = append(n.run.Messages, messages...)
	n.step.Messages = append(n.step.Messages, messages...)
}

func (n *draft) skipOpenCalls() {
	for i, asked := range openCalls(n.run.Messages) {
		result := notRun(protocol.Call{Key: protocol.NewKey(n.run.ID, n.run.Turns-1, i), ID: asked.ID, Name: asked.Name})
		n.append(protocol.Message{Role: protocol.RoleTool, Content: result.Content, Result: &result})
	}
}

// storable returns calls with valid JSON for arguments, and with ids that are unique in the
// conversation, as strict providers demand.
func storable(calls []protocol.ToolCall, before []protocol.Message, unread idHashes) []protocol.ToolCall {
	if len(calls) == 0 {
		return nil
	}
	taken := map[string]bool{"": true}
	for _, message := range before {
		for _, call := range message.Calls {
			taken[call.ID] = true
		}
	}
	calls = slices.Clone(calls)
	for i := range calls {
		call := &calls[i]
		if taken[call.ID] || unread.mayHave(call.ID) || len(call.ID) > maxIDBytes {
			call.ID = "call_" + protocol.NewID()
		}
		taken[call.ID], call.Args = true, storableArgs(call.Args)
	}
	return calls
}

// storableArgs returns the object that a tool would get, so that a wrapper judges the same one. What
// a pool would refuse becomes a string: nested deeply enough, it would make the run unreadable.
func storableArgs(raw json.RawMessage) json.RawMessage {
	object, err := args.Object(raw)
	if err == nil {
		return object
	}
	raw = protocol.ArgsFromText(string(raw))
	if raw[0] != '"' {
		raw, _ = json.Marshal(string(raw)) // a string always encodes
	}
	return raw
}
