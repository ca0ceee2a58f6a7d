package tools

import (
	"encoding/json"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

// Option sets one of a tool's policies or checks. [protocol.ToolSpec] gives the defaults.
type Option func(*definition)

// Configure changes the spec directly, before its defaults are filled in.
func Configure(change func(*protocol.ToolSpec)) Option {
	return func(d *definition) { change(&d.declared) }
}

// ReadOnly declares that the tool changes nothing, so it may be retried, cached and replayed.
// Without this or [Idempotent], a tool has side effects, and runs again only after a [NoEffect] error.
func ReadOnly() Option {
	return func(d *definition) { d.declared.Effect = protocol.ReadOnly }
}

// Idempotent declares that running a call twice does no more than running it once, so it may be retried.
func Idempotent() Option {
	return func(d *definition) { d.declared.Effect = protocol.Idempotent }
}

// Cache keeps each success for ttl. The tool must be [ReadOnly].
func Cache(ttl time.Duration) Option {
	return func(d *definition) { d.declared.Cache = ttl }
}

// Timeout bounds one try.
func Timeout(limit time.Duration) Option {
	return func(d *definition) { d.declared.Timeout = limit }
}

// Deadline bounds a whole call, with its wait in the queue and all its tries.
func Deadline(limit time.Duration) Option {
	return func(d *definition) { d.declared.Deadline = limit }
}

// Concurrency bounds the calls that run at once on each worker.
func Concurrency(calls int) Option {
	return func(d *definition) { d.declared.Concurrency = calls }
}

// FleetConcurrency bounds the calls that run at once on all workers together.
func FleetConcurrency(calls int) Option {
	return func(d *definition) { d.declared.FleetConcurrency = calls }
}

// Rate allows count tries in each period, on all workers together.
func Rate(count int, per time.Duration) Option {
	return func(d *definition) { d.declared.Rate = protocol.Rate{Count: count, Per: per} }
}

// Serial gives each call a key, from a text with placeholders such as "order {{order}}". The calls of
// one scope that have equal keys run one at a time, in order of submission, whatever their tools.
//
// A placeholder names an argument, or is {{call.run}}, {{call.scope}} or {{call.meta.KEY}}.
// A call that has no value for one is refused.
func Serial(key string) Option {
	return func(d *definition) { d.declared.Serial, d.wantsSerial = key, true }
}

// ScopeConcurrency bounds the calls of each scope that run at once, on all workers together.
func ScopeConcurrency(calls int) Option {
	return func(d *definition) { d.declared.ScopeConcurrency = calls }
}

// ScopeRate allows each scope count tries in each period, on all workers together.
func ScopeRate(count int, per time.Duration) Option {
	return func(d *definition) { d.declared.ScopeRate = protocol.Rate{Count: count, Per: per} }
}

// Retry sets how often and how soon a failed try is repeated, where the tool's effect allows it.
func Retry(policy protocol.RetryPolicy) Option {
	return func(d *definition) { d.declared.Retry = policy }
}

// Version labels the tool's behaviour. A new version starts with an empty cache.
func Version(version string) Option {
	return func(d *definition) { d.declared.Version = version }
}

// Invalidates adds to the tools whose cached results, in the call's scope, this tool makes stale.
func Invalidates(names ...string) Option {
	return func(d *definition) { d.declared.Invalidates = append(d.declared.Invalidates, names...) }
}

// OnDemand keeps the tool offered, and its calls queued, while no worker is up.
func OnDemand() Option {
	return func(d *definition) { d.declared.OnDemand = true }
}

// Approval holds each call until someone approves it.
func Approval() Option {
	return func(d *definition) { d.declared.Approval = true }
}

// Parameters gives the JSON Schema of the arguments, in place of an inferred one. Its defaults are filled in.
func Parameters[JSON ~string | ~[]byte](schema JSON) Option {
	return func(d *definition) {
		d.declared.Parameters, d.declared.NoDefaults = json.RawMessage(string(schema)), false
	}
}

// Output gives the JSON Schema that a result's Value must fit. A result that has only text is read as JSON.
func Output[JSON ~string | ~[]byte](schema JSON) Option {
	return func(d *definition) { d.declared.Output = json.RawMessage(string(schema)) }
}

// CheckArgs adds a check of arguments that have passed the schema, decoded as In. Its error
// reaches the model as invalid_args, and the tool does not run.
func CheckArgs[In any](check func(In) error) Option {
	return func(d *definition) {
		d.argChecks = append(d.argChecks, func(raw json.RawMessage) error {
			in, err := decode[In](raw)
			if err != nil {
				return err
			}
			return check(in)
		})
	}
}

// CheckOutput adds a check of each result, as the tool gave it. Its error reaches the model as bad_output.
func CheckOutput(check func(protocol.Result) error) Option {
	return func(d *definition) { d.outputChecks = append(d.outputChecks, check) }
}

// ReadyWhen gives a tool a check of what it needs on this machine, such as a server or a device. While
// check returns an error, the worker leaves the tool's calls to other workers, and reports that error.
// It is called before each try and several times a second, concurrently, so it must only read a state.
func ReadyWhen(check func() error) Option { return func(d *definition) { d.ready = check } }
