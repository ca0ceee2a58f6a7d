package dispatch

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/toolpool-dev/toolpool/internal/core/lifecycle"
	"github.com/toolpool-dev/toolpool/internal/core/store"
	"github.com/toolpool-dev/toolpool/internal/toolkit/args"
	"github.com/toolpool-dev/toolpool/internal/toolkit/shorten"
	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// maxLabelBytes bounds a call's scope and meta together, and its id, which every event repeats.
	maxLabelBytes  = 16 << 10
	maxThreadBytes = 256
	// maxListed bounds the names that the error for an unknown tool offers.
	maxListed = 100
)

// CheckLabels reports whether a scope and meta can travel with calls.
func CheckLabels(scope string, meta map[string]string) error {
	size, valid := len(scope), utf8.ValidString(scope)
	for name, value := range meta {
		if err := protocol.CheckName("meta key", name); err != nil {
			return Invalid(err)
		}
		size, valid = size+len(name)+len(value), valid && utf8.ValidString(value)
	}
	switch {
	case size > maxLabelBytes:
		return Errorf(ErrInvalid, "scope and meta take %d bytes, and the limit is %d", size, maxLabelBytes)
	case !valid: // storing would change it, and two tenants could become one
		return Errorf(ErrInvalid, "scope and meta must be UTF-8 text")
	}
	return nil
}

// CheckPriority returns a priority as it is stored, unless it is unknown, or a pool of the given format has none.
func CheckPriority(priority protocol.Priority, format int) (protocol.Priority, error) {
	priority, err := protocol.ParsePriority(string(priority))
	if priority != "" && format < 2 {
		return "", Errorf(ErrConflict, "a call cannot have a priority, as %w", store.ErrFormat)
	}
	return priority, Invalid(err)
}

// admit gives a call its lane. A call that no worker could run is stored too, as refused.
func (d *Dispatcher) admit(ctx context.Context, call protocol.Call) (*store.Call, error) {
	if err := CheckLabels(call.Scope, call.Meta); err != nil {
		return nil, err
	}
	if len(call.Thread) > maxThreadBytes || !utf8.ValidString(call.Thread) {
		return nil, Errorf(ErrInvalid, "a thread's name must be UTF-8 text of at most %d bytes", maxThreadBytes)
	}
	catalog, err := d.store.Config.Recent(ctx)
	if err != nil {
		return nil, err
	}
	if _, known := catalog.Tools[call.Name]; !known { // its first worker may have just started
		if catalog, err = d.store.Config.Read(ctx); err != nil {
			return nil, err
		}
	}
	settings := catalog.Settings
	if call.Deadline < 0 || call.Deadline >= settings.Retention {
		return nil, Errorf(ErrInvalid, "a deadline must be positive, and shorter than the pool's retention of %s", settings.Retention)
	}
	if call.Priority, err = CheckPriority(call.Priority, catalog.Format); err != nil {
		return nil, err
	}
	c := &store.Call{Call: call, Lane: lifecycle.Ready}
	c.Nonce = protocol.NewID()
	spec, known := catalog.Tools[call.Name]
	if known {
		spec = specFor(call, spec)
	}
	c.Deadline = cmp.Or(c.Deadline, withinRetention(spec.Deadline, settings))

	checked, err := d.checkArgs(call.Args, spec, settings)
	c.Args = checked
	serial := ""
	if err == nil {
		serial, err = d.serialKey(spec, call, checked)
	}
	switch {
	case len(call.ID) > maxLabelBytes:
		c.ID = fmt.Sprintf("%.64s", c.ID)
		refuse(c, protocol.Errorf(protocol.KindInvalidArgs, "its id takes %d bytes, and the limit is %d", len(call.ID), maxLabelBytes))
	case !known:
		refuse(c, UnknownTool(ToolNames(ctx, catalog)))
	case err != nil:
		refuse(c, protocol.Classify(err))
	case spec.Approval:
		c.Lane, c.ApprovalWait = lifecycle.Held, withinRetention(settings.ApprovalWait, settings)
		if asked, _ := args.Object(call.Args); !bytes.Equal(asked, checked) {
			c.Asked = asked
		}
	case lifecycle.Scheduled(spec):
		c.Lane, c.Serial, c.Session = lifecycle.Waiting, serial, spec.SessionKind
	}
	return c, nil
}

func refuse(c *store.Call, why *protocol.Error) {
	c.Lane, c.Refusal, c.Name = lifecycle.Refused, why, fmt.Sprintf("%.200s", c.Name)
}

func withinRetention(wait time.Duration, settings protocol.Settings) time.Duration {
	return min(wait, settings.Retention-settings.Retention/10)
}

// checkArgs returns arguments that can be stored, even beside an error. Those of a tool that needs
// approval are coerced here, so that what is approved is what runs. A worker checks the others.
func (d *Dispatcher) checkArgs(raw json.RawMessage, spec protocol.ToolSpec, settings protocol.Settings) (json.RawMessage, error) {
	if len(raw) > settings.MaxBodyBytes {
		return asText(raw), protocol.Errorf(protocol.KindInvalidArgs,
			"the arguments take %d bytes, and the pool's limit is %d: pass a reference to the data instead", len(raw), settings.MaxBodyBytes)
	}
	object, err := args.Object(raw)
	if err != nil {
		return asText(raw), err
	}
	if !spec.Approval {
		return object, nil
	}
	return d.coerce(spec, object)
}

// coerce returns object as it is beside an error.
func (d *Dispatcher) coerce(spec protocol.ToolSpec, object json.RawMessage) (_ json.RawMessage, err error) {
	key := fmt.Sprint(spec.NoDefaults, string(spec.Parameters))
	schema, compiled := d.schemas.Load(key)
	if !compiled {
		if schema, err = args.Parameters(spec); err != nil {
			return object, err
		}
		d.schemas.Store(key, schema)
	}
	checked, err := schema.(*args.Schema).Check(object)
	if err != nil {
		return object, err
	}
	return checked, nil
}

// asText keeps the start of refused arguments for the history, as a JSON string.
func asText(raw json.RawMessage) json.RawMessage {
	const kept = 4 << 10
	if len(raw) <= kept && len(raw) > 0 && raw[0] == '"' && json.Valid(raw) {
		return raw
	}
	start := string(raw[:min(len(raw), kept+1)])                    // raw may be too large to copy
	quoted, _ := json.Marshal(shorten.Bytes(start, kept, " [cut]")) // a string always encodes
	return quoted
}

// UnknownTool is the error of a call to a tool that is not among names.
func UnknownTool(names []string) *protocol.Error {
	if len(names) == 0 {
		return protocol.Errorf(protocol.KindUnknownTool, "the pool has no tools, as no worker has joined it")
	}
	slices.Sort(names)
	list := strings.Join(names[:min(len(names), maxListed)], ", ")
	if len(names) > maxListed {
		list += fmt.Sprintf(" and %d more", len(names)-maxListed)
	}
	return protocol.Errorf(protocol.KindUnknownTool, "the tools are %s", list)
}

// conflict reports how a call differs from the stored one that has its key.
func conflict(mine, stored *store.Call) error {
	var what string
	switch {
	case mine.Name != stored.Name && mine.Scope == stored.Scope: // another scope's tool is not named
		what = fmt.Sprintf("another tool (%.64s)", stored.Name)
	case mine.Scope != stored.Scope || !maps.Equal(mine.Meta, stored.Meta):
		what = "another scope or meta"
	case !sameJSON(mine.AskedArgs(), stored.AskedArgs()):
		what = "other arguments"
	default:
		return nil
	}
	return Errorf(ErrConflict, "call %s is already stored with %s: repeat the same calls to attach to them, or use a new id", mine.Key, what)
}

func sameJSON(a, b json.RawMessage) bool {
	if bytes.Equal(a, b) {
		return true
	}
	a, errA := args.Canonical(a)
	b, errB := args.Canonical(b)
	return errA == nil && errB == nil && bytes.Equal(a, b)
}
