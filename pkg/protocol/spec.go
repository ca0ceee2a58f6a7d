package protocol

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// Effect says what running a tool does to the world. It drives retry, takeover, cache and replay.
type Effect string

// The effects, from the least strict to the most.
const (
	ReadOnly    Effect = "read_only"
	Idempotent  Effect = "idempotent"
	SideEffects Effect = "side_effects"
)

// Repeatable reports whether a try may run again when nobody knows how far it got.
func (e Effect) Repeatable() bool { return e == ReadOnly || e == Idempotent }

// ToolSpec describes a tool to models, and its policies to the pool. Zero fields take defaults.
type ToolSpec struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	// Parameters is the JSON Schema of the arguments. Output, if set, is that of a result's Value.
	Parameters json.RawMessage `json:"parameters"`
	Output     json.RawMessage `json:"output,omitempty"`
	// NoDefaults leaves the defaults in Parameters to whatever runs the tool: it gets only what was given.
	NoDefaults bool `json:"no_defaults,omitempty"`
	// Effect defaults to SideEffects.
	Effect Effect `json:"effect"`
	// Timeout bounds one try. It defaults to a minute.
	Timeout time.Duration `json:"timeout_ns"`
	// Deadline bounds a call, queue wait included. It defaults to an hour, or to all tries and waits if longer.
	Deadline time.Duration `json:"deadline_ns"`
	// Concurrency is the number of slots on each worker. It defaults to 64.
	Concurrency int `json:"concurrency"`
	// FleetConcurrency and Rate hold across all workers. Zero means no limit.
	FleetConcurrency int         `json:"fleet_concurrency,omitempty"`
	Rate             Rate        `json:"rate,omitzero"`
	Retry            RetryPolicy `json:"retry"`
	// Cache is how long a success is kept. Only a read-only tool can be cached.
	Cache time.Duration `json:"cache_ns,omitempty"`
	// CachePerRun keeps each run's or batch's entries apart. It is on by itself where a placeholder names the run or thread.
	CachePerRun bool `json:"cache_per_run,omitempty"`
	// Version enters the cache key, so a new one starts an empty cache.
	Version string `json:"version,omitempty"`
	// Invalidates names the tools whose cached results, in the call's scope, this tool makes stale.
	Invalidates []string `json:"invalidates,omitempty"`
	// OnDemand keeps the tool offered, and its calls queued, while no worker is up.
	OnDemand bool `json:"on_demand,omitempty"`
	// Approval holds each call until someone approves it.
	Approval bool `json:"approval,omitempty"`
	// Callback says that a try which succeeds has only handed the work over. The call is parked until it is called back.
	Callback bool `json:"callback,omitempty"`
	// Serial is a text with placeholders, such as "order {{order}}". The calls of one scope for which it comes
	// out equal run one at a time, in order of submission, whatever their tools.
	Serial string `json:"serial,omitempty"`
	// ScopeConcurrency and ScopeRate hold for each scope, across all workers. Zero means no limit.
	ScopeConcurrency int  `json:"scope_concurrency,omitempty"`
	ScopeRate        Rate `json:"scope_rate,omitzero"`
	// Session is a key like Serial, whose calls also share a state on one worker, with the other tools of SessionKind.
	// A session ends after SessionIdle without a call, and a worker keeps at most MaxSessions.
	Session     string        `json:"session,omitempty"`
	SessionKind string        `json:"session_kind,omitempty"`
	SessionIdle time.Duration `json:"session_idle_ns,omitempty"`
	MaxSessions int           `json:"max_sessions,omitempty"`
	// ReturnDirect tells a LangChain agent to end its run with this tool's result. The pool only passes it on.
	ReturnDirect bool `json:"return_direct,omitempty"`
}

// Rate allows Count tries in each period Per.
type Rate struct {
	Count int           `json:"count"`
	Per   time.Duration `json:"per_ns"`
}

func (r Rate) valid() bool { return r == Rate{} || r.Count > 0 && r.Per > 0 }

// WithDefaults returns s with its zero fields filled in.
func (s ToolSpec) WithDefaults() ToolSpec {
	if len(s.Parameters) == 0 {
		s.Parameters = json.RawMessage(`{"type":"object"}`)
	}
	s.Effect = cmp.Or(s.Effect, SideEffects)
	s.Timeout = cmp.Or(s.Timeout, time.Minute)
	s.Concurrency = cmp.Or(s.Concurrency, 64)
	s.Retry = s.Retry.withDefaults()
	s.Deadline = cmp.Or(s.Deadline, max(time.Hour, s.Retry.longest(s.Timeout)))
	return s
}

// Validate reports the first thing that keeps s from being served. It does not compile the schemas.
func (s ToolSpec) Validate() error {
	for _, name := range append([]string{s.Name}, s.Invalidates...) {
		if err := CheckName("tool name", name); err != nil {
			return err
		}
	}
	if err := s.validateSettings(); err != nil {
		return fmt.Errorf("tool %s: %w", s.Name, err)
	}
	return nil
}

func (s ToolSpec) validateSettings() error {
	switch {
	case strings.TrimSpace(s.Description) == "":
		return errors.New("it needs a description, which is how a model knows when to use it")
	case !slices.Contains([]Effect{"", ReadOnly, Idempotent, SideEffects}, s.Effect):
		return fmt.Errorf("effect %q is not one of read_only, idempotent and side_effects", s.Effect)
	case s.Cache > 0 && s.Effect != ReadOnly:
		return errors.New("only a read-only tool can be cached: set its effect to read_only, or drop the cache")
	case s.Callback && (s.Cache > 0 || len(s.Invalidates) > 0):
		return errors.New("a tool with a callback can have neither cache nor invalidates, since no worker sees its calls end")
	case min(s.Timeout, s.Deadline, s.Cache) < 0, min(s.Concurrency, s.FleetConcurrency, s.ScopeConcurrency) < 0:
		return errors.New("timeout, deadline, cache and concurrency cannot be negative")
	case !s.Rate.valid(), !s.ScopeRate.valid():
		return errors.New("a rate needs a positive count and period, such as 10/s")
	}
	return s.Retry.validate()
}
