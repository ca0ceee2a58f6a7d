package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/toolpool-dev/toolpool/internal/telemetry/tracing"
	"github.com/toolpool-dev/toolpool/pkg/model"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// modelStep makes one model turn, with the hooks around it.
func (d *driver) modelStep(ctx context.Context, next *draft) error {
	if limit := d.config.MaxTurns; next.run.Turns >= limit {
		return limitError(fmt.Sprintf("the model gave no answer within the limit of %d turns", limit))
	}
	err := next.runHooks(ctx, "BeforeModel", false, func(m Middleware) Hook { return m.BeforeModel }, ToModel)
	if err != nil || Jump(next.step.Next) != ToModel {
		return err
	}
	next.jumped = false
	req, err := d.request(ctx, next.view())
	if err != nil {
		return err
	}
	in := &inbox{run: &req.Run}
	wrapperCtx, abandon := context.WithCancel(in.attach(ctx))
	defer abandon() // any request that a wrapper has left open
	message, err := d.modelChain()(wrapperCtx, req)
	if err != nil {
		return err
	}
	message.Role = protocol.RoleAssistant
	if err := next.add(message); err != nil {
		return err
	}
	if err := next.apply(in.issued()...); err != nil {
		return err
	}
	if err := next.runHooks(ctx, "AfterModel", true, func(m Middleware) Hook { return m.AfterModel }, ToEnd); err != nil {
		return err
	}
	switch last := next.run.Messages[len(next.run.Messages)-1]; {
	case next.jumped || len(last.Calls) > 0:
	case last.Role == protocol.RoleUser: // a hook has something to say to the model
		next.step.Next = string(ToModel)
	default:
		return d.checkAnswer(next, last.Content)
	}
	return nil
}

func (d *driver) request(ctx context.Context, run Run) (ModelRequest, error) {
	specs, err := d.specs(ctx)
	if run.Turns == 0 && !slices.ContainsFunc(specs, func(spec protocol.ToolSpec) bool { return !d.builtIn[spec.Name] }) {
		d.swapWarning("the model is offered no tools, as no live worker serves any: start a worker, and check that it lists a tool")
	}
	req := model.Request{
		System: cmp.Or(d.config.System, d.rec.head.System), Messages: run.Messages, Tools: specs,
		Output: d.config.Output, MaxOutputTokens: d.config.MaxOutputTokens,
	}
	if choice := d.config.ToolChoice; run.Turns == 0 || choice == model.ChooseNone {
		req.ToolChoice = choice
	}
	return ModelRequest{Request: req, Model: d.config.Model, Run: run}, err
}

// specs lists the tools by name. A middleware's tool hides the pool's of that name.
func (d *driver) specs(ctx context.Context) ([]protocol.ToolSpec, error) {
	specs, err := d.pool.Specs(ctx)
	specs = slices.DeleteFunc(specs, func(spec protocol.ToolSpec) bool { return d.local[spec.Name] != nil })
	for _, tool := range d.local {
		specs = append(specs, tool.Spec())
	}
	slices.SortFunc(specs, func(a, b protocol.ToolSpec) int { return strings.Compare(a.Name, b.Name) })
	return specs, err
}

func (d *driver) modelChain() ModelHandler {
	handler := d.withToolSearch(d.generate)
	for _, m := range slices.Backward(d.config.Middleware) {
		handler = wrap(handler, m.WrapModelCall)
	}
	return handler
}

// generate is the innermost handler, so that every request is counted, a failed one too.
func (d *driver) generate(ctx context.Context, req ModelRequest) (protocol.Message, error) {
	name := req.Model.Name()
	d.emit(Event{Type: EventModel, Model: name, Warning: d.warningFor(name)})
	if ctx.Value(writingSummaryKey{}) != nil {
		req.Tools, req.ToolChoice = nil, model.ChooseAuto
	} else if wrapped := req.OnText; d.opts.OnEvent != nil {
		req.OnText = func(text string) {
			d.emit(Event{Type: EventText, Text: text})
			if wrapped != nil {
				wrapped(text)
			}
		}
	}
	began := time.Now()
	ctx, span := tracing.Chat(ctx, name)
	message, err := req.Model.Generate(ctx, req.Request)
	span.EndChat(message.Tokens, err)
	if err != nil && ctx.Err() == nil {
		d.swapWarning("the last request failed: " + err.Error())
	}
	message.Model = cmp.Or(message.Model, name)
	d.addUsage(func(usage *protocol.Usage) {
		d.offered = req.Tools
		usage.ModelCalls++
		usage.ModelMS += protocol.Milliseconds(time.Since(began))
		addTokens(&usage.Tokens, message.Tokens)
		usage.Cost += d.config.Prices[name].of(message.Tokens)
	})
	return message, err
}

// warningFor takes the warning that is due, and adds one the first time that a model has no price where others do.
func (d *driver) warningFor(name string) string {
	warning := d.swapWarning("")
	if _, priced := d.config.Prices[name]; priced || len(d.config.Prices) == 0 {
		return warning
	}
	if _, warned := d.unpriced.LoadOrStore(name, true); warned {
		return warning
	}
	return strings.TrimPrefix(warning+"; the cost leaves out "+name+", which has no price", "; ")
}

func (d *driver) swapWarning(next string) (last string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	last, d.warning = d.warning, next
	return last
}
