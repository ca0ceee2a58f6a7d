// Package secrets looks up a scope's secrets for a try, and takes them out of whatever the tool says.
package secrets

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/toolpool-dev/toolpool/pkg/protocol"
)

const (
	// MaxBytes bounds a secret.
	MaxBytes = 16 << 10
	// lookupLimit bounds the wait for a source.
	lookupLimit = 10 * time.Second
)

// ErrMissing is in the chain of an error that says that a scope has no usable secret of some name.
var ErrMissing = errors.New("it is not set")

// unusable is an ErrMissing with a reason of its own.
type unusable string

func (u unusable) Error() string      { return string(u) }
func (unusable) Is(target error) bool { return target == ErrMissing }

var errTooLarge = unusable(fmt.Sprintf("it is larger than the limit of %d KiB", MaxBytes>>10))

// Source returns a secret's current value. An error that is no ErrMissing is taken to be temporary.
type Source = func(ctx context.Context, scope, name string) (string, error)

var validName = regexp.MustCompile(`^[A-Za-z0-9_][A-Za-z0-9_.-]{0,127}$`)

// CheckName refuses a name that could be read as a path or an option.
func CheckName(name string) error {
	if !validName.MatchString(name) {
		return fmt.Errorf("%.80q cannot be the name of a secret: use up to 128 letters, digits, _, . or -, and start with neither . nor -", name)
	}
	return nil
}

// Keeper gives one try the secrets of its scope, and remembers them so that they can be hidden.
// It is safe for concurrent use. A nil Keeper has no secrets, and hides nothing.
type Keeper struct {
	source Source
	scope  string
	// repeatable says that the tool may run again, whatever it did before it asked.
	repeatable bool

	mu     sync.Mutex
	values map[string]string
	own    Known
	shared []*Memory
}

// NewKeeper returns nil if source is nil.
func NewKeeper(source Source, scope string, repeatable bool) *Keeper {
	if source == nil {
		return nil
	}
	return &Keeper{source: source, scope: scope, repeatable: repeatable}
}

type keeperKey struct{}

// With returns a context that carries k.
func With(ctx context.Context, k *Keeper) context.Context {
	if k == nil {
		return ctx
	}
	return context.WithValue(ctx, keeperKey{}, k)
}

// From returns the Keeper of the try that ctx belongs to, or nil.
func From(ctx context.Context) *Keeper {
	k, _ := ctx.Value(keeperKey{}).(*Keeper)
	return k
}

// Get returns a secret, which stays the same for the rest of the try.
//
// A missing one is denied, with no effect. A failure of the source is unavailable if the tool is repeatable.
// Otherwise it has no kind, and so is not retried: the tool may have acted before it asked.
func (k *Keeper) Get(ctx context.Context, name string) (string, error) {
	if k == nil {
		return "", denied(name, "", unusable("this worker has no secrets: give its config file a secrets block, or in Go set Secrets"))
	}
	if err := CheckName(name); err != nil {
		return "", denied(name, k.scope, unusable(err.Error()))
	}
	k.mu.Lock()
	value, known := k.values[name]
	k.mu.Unlock()
	if known {
		return value, nil
	}
	value, err := k.lookUp(ctx, name)
	if errors.Is(err, ErrMissing) {
		return "", denied(name, k.scope, err)
	}
	if err != nil {
		err = fmt.Errorf("cannot look up the secret %s: %v", name, err)
		if k.repeatable {
			err = protocol.Errorf(protocol.KindUnavailable, "%w", err)
		}
		return "", err
	}
	return k.remember(name, value), nil
}

func denied(name, scope string, why error) error {
	whose := ""
	if scope != "" {
		whose = fmt.Sprintf(" of scope %.80q", scope)
	}
	e := protocol.Errorf(protocol.KindDenied, "it needs the secret %.128q%s, but %w", name, whose, why)
	e.NoEffect = true
	return e
}

// lookUp returns well within the try's time, even if the source hangs. A try that timed out would have an unknown outcome.
func (k *Keeper) lookUp(ctx context.Context, name string) (string, error) {
	limit := lookupLimit
	if deadline, ok := ctx.Deadline(); ok {
		limit = min(limit, time.Until(deadline)/2)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("its source gave no answer within %v", limit.Round(time.Millisecond)))
	defer cancel()
	var value string
	answered := make(chan error, 1)
	go func() {
		err := errors.New("its source panicked")
		defer func() {
			_ = recover() // its text may hold the secret
			answered <- err
		}()
		value, err = k.source(ctx, k.scope, name)
	}()
	select {
	case <-ctx.Done():
		return "", context.Cause(ctx)
	case err := <-answered:
		switch {
		case err != nil:
			return "", err
		case value == "":
			return "", ErrMissing
		case len(value) > MaxBytes:
			return "", errTooLarge
		case strings.ContainsRune(value, 0):
			return "", unusable("it holds a NUL character: store it as base64")
		}
		return value, nil
	}
}

// remember returns the value that the try has for name, which is another if a concurrent Get came first.
func (k *Keeper) remember(name, value string) string {
	k.mu.Lock()
	defer k.mu.Unlock()
	if first, known := k.values[name]; known {
		return first
	}
	if k.values == nil {
		k.values = map[string]string{}
	}
	s := &secret{scope: k.scope, value: value, forms: formsOf(value)}
	k.values[name], k.own = value, append(k.own, s)
	for _, memory := range k.shared {
		memory.add(s)
	}
	return value
}

// Share joins the try to something that outlasts it and may keep a secret, such as a session. The try's
// secrets are added to memory, and those that memory has of the same scope are hidden in this try too.
func (k *Keeper) Share(memory *Memory) {
	if k == nil {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	k.shared = append(k.shared, memory)
	for _, s := range k.own {
		memory.add(s)
	}
}

// Known returns the secrets that the tool may know by now. It leaves out those of other scopes: hiding them
// would let one tenant test a guess at another's secret, or blank out words in another's results.
func (k *Keeper) Known() Known {
	if k == nil {
		return nil
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	known := slices.Clip(k.own)
	for _, memory := range k.shared {
		for _, s := range memory.Known() {
			if s.scope == k.scope && !slices.ContainsFunc(known, s.equal) {
				known = append(known, s)
			}
		}
	}
	return known
}
