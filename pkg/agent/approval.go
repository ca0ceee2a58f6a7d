package agent

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	maxNoteBytes   = 4 << 10
	editNotePrefix = "the approver changed these arguments: "
)

// pause stops the run, unless a held call was decided while its siblings ran. Then the step is
// made again, as on a resume.
func (d *driver) pause(ctx context.Context, next *draft, held []*store.Call) error {
	waiting, decided, err := d.undecided(ctx, held)
	if err != nil || decided != nil {
		d.inheritedTurn = d.rec.turnStored
		return err
	}
	next.step.Status, next.step.Held = protocol.RunPaused, waiting
	return nil
}

// undecided returns the calls that were held if they all still are, and else the first that is not.
func (d *driver) undecided(ctx context.Context, held []*store.Call) (waiting []protocol.Call, decided *store.Call, err error) {
	for _, c := range held {
		last, err := d.store.Events.Current(ctx, c)
		if err != nil || last.Type != "" {
			return nil, c, err
		}
		waiting = append(waiting, c.Call)
	}
	return waiting, nil, nil
}

// hold keeps the call that awaits approval, and returns errHeld.
func (c *call) hold(key protocol.Key) error {
	held, err := c.store.Calls.Get(c.turnCtx, key)
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.held = held
	return errHeld
}

// approvalNote tells the model what an approver changed. Otherwise it would report the call as done
// with the arguments that it asked for.
func (c *call) approvalNote(made protocol.Call) (string, error) {
	spec := c.store.Known().Tools[made.Name]
	// An earlier driver may have had it held for a fork's call that has since been rejected.
	if !spec.Approval && made.ForkOf == "" && made.MayRepeat == "" && !c.resumed {
		return "", nil
	}
	stored, err := c.store.Calls.Get(c.turnCtx, made.Key)
	switch {
	case errors.Is(err, store.ErrNotFound): // trimmed
		return "", nil
	case err != nil:
		return "", err
	}
	return editNote(spec, stored), nil
}

// editNote says what an approver changed of a call's arguments. It is empty if they changed nothing.
func editNote(spec protocol.ToolSpec, c *store.Call) string {
	if !c.Approved || c.Asked == nil {
		return ""
	}
	changed := args.Changed(spec, c.Asked, c.Args)
	if len(changed) == 0 {
		return ""
	}
	text, _ := json.Marshal(changed) // the values were just decoded
	return editNotePrefix + cut(string(text), maxNoteBytes)
}
