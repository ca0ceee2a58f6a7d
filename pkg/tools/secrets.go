package tools

import (
	"context"
	"errors"
	"slices"

	"github.com/toolpool-dev/toolpool/internal/toolkit/secrets"
)

// SecretSource returns the current value of a scope's secret. The scope is empty for a call that has none,
// and is otherwise any text that a caller chose. It is asked once in each try that needs the secret, concurrently.
//
// An empty value, or [ErrNoSecret], says that there is none. Any other error is taken to be temporary.
// The caller reads an error's text, so that must hold no secret.
type SecretSource func(ctx context.Context, scope, name string) (string, error)

// ErrNoSecret is in the chain of an error which says that a scope lacks a secret.
var ErrNoSecret = secrets.ErrMissing

// SecretsInDir reads each secret from the file dir/SCOPE/NAME, or for a call with no scope from dir/NAME.
// A scope that could be read as a path has none.
func SecretsInDir(dir string) SecretSource { return secrets.InDir(dir) }

// SecretsFromCommand runs a command in dir, with the scope and the name as two more words. It prints the secret,
// or nothing if there is none. A scope that could be read as a path or an option has none.
func SecretsFromCommand(dir string, command ...string) SecretSource {
	if len(command) == 0 {
		return func(context.Context, string, string) (string, error) {
			return "", errors.New("the secrets command needs a program as its first word")
		}
	}
	return secrets.FromCommand(dir, slices.Clone(command))
}

// Secret returns a secret of the running call's scope. From then on it is hidden in the tool's result,
// error, progress and checkpoints. Ask for it before the tool acts, and return the error as it is.
//
// A missing secret is denied, with no effect. If the source fails, a tool with side effects
// is tried again only if it wraps the error in [NoEffect].
func Secret(ctx context.Context, name string) (string, error) {
	return secrets.From(ctx).Get(ctx, name)
}

type secretSourceKey struct{}

// WithSecrets gives [Tool.Invoke] a source of secrets, for a tool that runs with no worker.
func WithSecrets(ctx context.Context, source SecretSource) context.Context {
	return context.WithValue(ctx, secretSourceKey{}, source)
}

// withKeeper lets a try that no worker runs use the source from WithSecrets.
func (t *Tool) withKeeper(ctx context.Context, scope string) context.Context {
	if secrets.From(ctx) != nil {
		return ctx
	}
	source, _ := ctx.Value(secretSourceKey{}).(SecretSource)
	return secrets.With(ctx, secrets.NewKeeper(source, scope, t.spec.Effect.Repeatable()))
}
