package pool

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/toolpool-dev/toolpool/internal/core/dispatch"
	"github.com/toolpool-dev/toolpool/internal/core/history"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/scopedname"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Filter picks the calls that match all of its fields. The zero Filter picks all, the oldest first.
type Filter struct {
	// Keys names calls outright. One that the pool lacks is ErrNotFound.
	Keys      []protocol.Key
	Run, Tool string
	Status    protocol.Status
	// State implies StatusPending, and Kind implies StatusError.
	State protocol.State
	Kind  protocol.Kind
	// Since and Until bound the time of submission. Until itself is left out.
	Since, Until time.Time
	// Limit keeps only the newest calls, in either order. Zero means no limit.
	Limit       int
	NewestFirst bool
	// Before keeps the calls that are older than this one. With NewestFirst, the last key of a
	// page gives the next page.
	Before protocol.Key
	// Unresolved keeps the calls that ended as outcome_unknown, of which nobody knows yet whether they happened.
	Unresolved bool
	// Scope keeps one tenant's calls. A key, Before or Run of another scope is ErrNotFound, in
	// the same words as one that does not exist.
	Scope string
	// Meta keeps the calls that have all of these entries, whatever others they have.
	Meta map[string]string
	// Thread keeps the calls of one conversation: those of its runs, and those that named it.
	// A scoped token's thread matches by the name that the token gave, and by the stored one.
	Thread string

	noReplays bool
	// threadRuns are the ids of Thread's runs, for calls from a release that stored no thread with them.
	threadRuns map[string]bool
}

// Validate reports, as ErrInvalid, a field that is wrong or that no call could match.
func (f Filter) Validate() error {
	errs := []error{
		oneOf("status", f.Status, protocol.StatusOK, protocol.StatusError, protocol.StatusPending),
		oneOf("state", f.State, protocol.StateQueued, protocol.StateRunning, protocol.StateRetrying, protocol.StateHeld, protocol.StateParked),
		oneOf("kind", f.Kind, protocol.Kinds()...),
		f.contradiction(),
	}
	if f.Run != "" {
		errs = append(errs, protocol.CheckName("run id", f.Run))
	}
	if f.Tool != "" {
		errs = append(errs, protocol.CheckName("tool name", f.Tool))
	}
	for _, key := range f.Keys {
		_, err := protocol.ParseKey(string(key))
		errs = append(errs, err)
	}
	if f.Before != "" {
		_, err := protocol.ParseKey(string(f.Before))
		errs = append(errs, err)
	}
	return dispatch.Invalid(cmp.Or(errs...))
}

func oneOf[T ~string](what string, value T, allowed ...T) error {
	if value == "" || slices.Contains(allowed, value) {
		return nil
	}
	return fmt.Errorf("%s %.40q is not one of %v", what, value, allowed)
}

func (f Filter) contradiction() error {
	switch {
	case f.Limit < 0:
		return errors.New("a limit cannot be negative")
	case f.Unresolved && (f.status() != protocol.StatusError || cmp.Or(f.Kind, protocol.KindOutcomeUnknown) != protocol.KindOutcomeUnknown):
		return errors.New("only an error of kind outcome_unknown can be unresolved")
	case f.State != "" && f.status() != protocol.StatusPending:
		return fmt.Errorf("only a pending call has a state, so none has both status %s and state %s", f.status(), f.State)
	case f.Kind != "" && f.status() != protocol.StatusError:
		return fmt.Errorf("only an error has a kind, so no call has both status %s and kind %s", f.status(), f.Kind)
	case !f.Until.IsZero() && !f.Since.Before(f.Until):
		return fmt.Errorf("since (%s) must come before until (%s)", f.Since.Format(time.RFC3339), f.Until.Format(time.RFC3339))
	}
	return nil
}

func (f Filter) status() protocol.Status {
	switch {
	case f.Status != "":
		return f.Status
	case f.Kind != "", f.Unresolved:
		return protocol.StatusError
	case f.State != "":
		return protocol.StatusPending
	}
	return ""
}

// wants is the part of the filter that a call decides alone.
func (f Filter) wants(c *store.Call) bool {
	return f.inScope(c.Scope) && store.HasMeta(c.Meta, f.Meta) && f.inThread(c) &&
		(!f.noReplays || c.ReplayOf == "") && (len(f.Keys) == 0 || slices.Contains(f.Keys, c.Key)) &&
		(f.Run == "" || f.Run == c.Key.Run()) && (f.Tool == "" || f.Tool == c.Name) &&
		!c.Submitted.Before(f.Since) && (f.Until.IsZero() || c.Submitted.Before(f.Until))
}

func (f Filter) inScope(scope string) bool { return f.Scope == "" || f.Scope == scope }

func (f Filter) inThread(c *store.Call) bool {
	return f.Thread == "" || scopedname.Same(c.Scope, f.Thread, c.Thread) || c.Thread == "" && f.threadRuns[c.Key.Run()]
}

// keeps is the part of the filter that a call's last event decides.
func (f Filter) keeps(e *history.Entry) bool {
	status, kind := outcome(e.Last)
	return (f.status() == "" || f.status() == status) && (f.Kind == "" || f.Kind == kind) &&
		(f.State == "" || f.State == e.Last.State(e.Call)) && (!f.Unresolved || e.Unresolved())
}

func outcome(last *store.Event) (protocol.Status, protocol.Kind) {
	if !last.Finished() {
		return protocol.StatusPending, ""
	}
	return last.Result.Status, kindOf(*last.Result)
}

func kindOf(r protocol.Result) protocol.Kind {
	if r.Error == nil {
		return ""
	}
	return r.Error.Kind
}
